/*
 * gate.c
 *		Refusing to decode under a subject whose mode is too weak.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "base/attempt.h"
#include "base/lru.h"
#include "registry/cache.h"
#include "registry/gate.h"

typedef struct Verdict
{
	uint64 epoch;
	TimestampTz reached_at;
	bool passed;
	SrError failure;
} Verdict;

static SrLru verdicts = {.name = "schema_registry verdict", .max_items = 1000};

static int
Rank(SrMode mode)
{
	switch (mode)
	{
		case SR_MODE_NONE:
			return 0;
		case SR_MODE_BACKWARD:
		case SR_MODE_BACKWARD_ALL:
		case SR_MODE_FORWARD:
		case SR_MODE_FORWARD_ALL:
			return 1;
		case SR_MODE_FULL:
		case SR_MODE_FULL_ALL:
		case SR_MODE_DISABLED:
			return 2;
	}
	elog(ERROR, "unrecognized compatibility mode: %d", mode);
}

bool
SrModeSatisfies(SrMode mode, SrMode minimum)
{
	return Rank(mode) >= Rank(minimum);
}

void
SrGateForget(void)
{
	SrLruClear(&verdicts);
	SrResolverInvalidate();
}

/* The embedded registry tells of its changes, which a remote one cannot. */
static bool
IsInForce(const SrSubject *subject, const Verdict *verdict)
{
	if (subject->registry->remote == NULL && verdict->epoch != sr_cache_epoch)
		return false;
	return !TimestampDifferenceExceeds(
		verdict->reached_at, GetCurrentTimestamp(), SR_RETRY_INTERVAL_MS);
}

static void
Remember(SrLruKey question, const Verdict *verdict)
{
	Verdict *copy = SrLruBegin(&verdicts, question, sizeof(Verdict));

	*copy = *verdict;
	copy->failure = SrErrorCopy(&verdict->failure);
	copy->reached_at = GetCurrentTimestamp();
	SrLruAdd(&verdicts, copy);
}

/*
 * The gate is given only a name.  As for Glue, "registry/name" selects an
 * embedded registry, unless the default one has a subject of that whole name.
 */
static bool
ReadConfig(const SrSubject *subject, SrSubjectConfig *config)
{
	const char *slash = strchr(subject->name, '/');
	SrSubject qualified = *subject;

	if (SrGetOwnConfig(subject, config))
		return true;
	if (subject->registry->remote != NULL || slash == NULL)
		return false;
	qualified.embedded_registry =
		pnstrdup(subject->name, slash - subject->name);
	qualified.name = slash + 1;
	return SrGetOwnConfig(&qualified, config);
}

static bool
Judge(const SrSubject *subject, SrMode minimum, SrError *failure)
{
	SrSubjectConfig config;

	if (!ReadConfig(subject, &config))
		return SrFail(
			failure, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
			"subject \"%s\" does not exist, so its compatibility cannot be checked",
			subject->name);
	if (SrModeSatisfies(config.mode, minimum))
		return true;
	SrFail(failure, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
		   "subject \"%s\" has compatibility %s, below the minimum of %s",
		   subject->name, config.mode_name,
		   SrKeywordName(sr_mode_keywords, minimum));
	return SrErrorHint(
		failure, "Raise the subject's level, or lower min_compatibility.");
}

typedef struct Hearing
{
	SrSubject subject;
	SrMode minimum;
	Verdict *verdict;
} Hearing;

static void
Hear(void *arg)
{
	Hearing *hearing = arg;

	hearing->verdict->passed =
		Judge(&hearing->subject, hearing->minimum, &hearing->verdict->failure);
}

/*
 * An outage is a verdict too, so that not every query waits for it.  But it
 * does not take back a pass: the subject's schemas may all be at hand.
 */
static void
ReachVerdict(const SrSubject *subject, SrMode minimum, bool had_passed,
			 Verdict *verdict)
{
	Hearing hearing = {*subject, minimum, verdict};
	SrRegistry hurried;
	ErrorData *outage;

	if (subject->registry->remote == NULL)
	{
		Hear(&hearing);
		return;
	}
	if (had_passed)
	{
		hurried = SrWithoutRetries(subject->registry);
		hearing.subject.registry = &hurried;
	}
	outage = SrAttemptRequest(Hear, &hearing, SrIsOutage);
	if (outage == NULL)
		return;
	verdict->passed = had_passed;
	SrFail(&verdict->failure, outage->sqlerrcode, "%s", outage->message);
	verdict->failure.detail = outage->detail;
	verdict->failure.hint = outage->hint;
}

static void
Check(const SrSubject *subject, SrMode minimum)
{
	SrLruKey question =
		SR_LRU_KEY(SR_SUBJECT_PARTS(subject), SrLruValue(minimum));
	const Verdict *verdict = SrLruFind(&verdicts, question);
	Verdict fresh = {.epoch = sr_cache_epoch};

	if (verdict == NULL || !IsInForce(subject, verdict))
	{
		ReachVerdict(subject, minimum, verdict != NULL && verdict->passed,
					 &fresh);
		Remember(question, &fresh);
		verdict = &fresh;
	}
	if (!verdict->passed)
		SrRaise(&verdict->failure);
}

void
SrGateCheck(const SrRegistries *registries, const char *name, SrMode minimum)
{
	SrSubject subject;

	if (minimum == SR_MODE_NONE)
		return;
	if (name == NULL || name[0] == '\0')
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("min_compatibility is set, but subject is not"),
				errhint("Name the subject whose level is to be checked."));

	subject = SrSubjectNamed(registries, name, NULL);
	Check(&subject, minimum);
}
