/*
 * config.c
 *		A subject's compatibility level, and what else decides what it accepts.
 */
#include "postgres.h"

#include "base/text.h"
#include "registry/confluent/confluent.h"

static bool
FetchConfig(const SrSubject *subject, const char *path, SrReply *reply)
{
	return SrConfluentCall(
		subject->registry,
		psprintf("read the compatibility level of subject \"%s\"",
				 subject->name),
		"GET", path, NULL, reply);
}

static const char *
ConfigPath(const char *subject, bool inherit)
{
	return psprintf("/config/%s%s", SrConfluentSegment(subject),
					inherit ? "?defaultToGlobal=true" : "");
}

/*
 * The registry follows an alias, by one step, under /subjects.  Under /config
 * it only names it.
 */
static bool
FetchSubjectConfig(const SrSubject *subject, bool inherit, SrReply *reply)
{
	const char *alias;

	if (!FetchConfig(subject, ConfigPath(subject->name, inherit), reply))
		return false;
	alias = SrReplyString(reply->json, "alias");
	return alias == NULL || alias[0] == '\0' ||
		   FetchConfig(
			   subject,
			   ConfigPath(SrContextQualify(alias, subject->name), inherit),
			   reply);
}

static const char *
Property(const SrReply *reply, const char *metadata, const char *name)
{
	return SrReplyString(
		json_object_get(json_object_get(reply->json, metadata), "properties"),
		name);
}

static bool
HasPolicy(const SrReply *reply, const char *name)
{
	const char *policy = SrReplyString(reply->json, "compatibilityPolicy");

	return policy != NULL && pg_strcasecmp(policy, name) == 0;
}

bool
SrConfluentGetConfig(const SrSubject *subject, SrSubjectConfig *config)
{
	const char *level = NULL;
	SrReply reply;

	/* Not every server falls back to the global level by itself. */
	if (FetchSubjectConfig(subject, true, &reply))
		level = SrReplyString(reply.json, "compatibilityLevel");
	if (level == NULL && FetchConfig(subject, "/config", &reply))
		level = SrReplyString(reply.json, "compatibilityLevel");

	*config = (SrSubjectConfig){
		.mode = SrModeFromApi(&reply, level),
		.mode_name = level,
		.checkpoint = 1,
		.rules = HasPolicy(&reply, "LENIENT") ? SR_RULES_CONFLUENT_LENIENT
											  : SR_RULES_CONFLUENT,
		.unknown_policy = HasPolicy(&reply, "LOGICAL") ? "LOGICAL" : NULL,
		.validate_fields =
			json_is_true(json_object_get(reply.json, "validateFields")),
		.group.property = SrReplyString(reply.json, "compatibilityGroup"),
	};
	if (config->group.property != NULL)
	{
		config->group.fallback =
			Property(&reply, "defaultMetadata", config->group.property);
		config->group.forced =
			Property(&reply, "overrideMetadata", config->group.property);
	}
	return true;
}

static const char *
LevelName(SrMode mode)
{
	const char *name = SrKeywordName(sr_mode_keywords, mode);
	const char *suffix = strchr(name, '_');

	return suffix != NULL
			   ? psprintf("%.*s_TRANSITIVE", (int) (suffix - name), name)
			   : name;
}

void
SrConfluentSetConfig(const SrSubject *subject, SrMode mode, int checkpoint)
{
	SrReply reply;

	if (mode == SR_MODE_DISABLED || checkpoint != 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a Confluent registry has no %s",
					   checkpoint != 0 ? "checkpoints" : "mode DISABLED"));
	SrConfluentWrite(subject->registry,
					 psprintf("set the compatibility level of subject \"%s\"",
							  subject->name),
					 "PUT", ConfigPath(subject->name, false),
					 psprintf("{\"compatibility\":\"%s\"}", LevelName(mode)),
					 &reply);
}

/* A subject may be given its level before its first version. */
bool
SrConfluentHasSubject(const SrSubject *subject)
{
	SrSubject whole = *subject;
	List *numbers;
	SrReply reply;

	whole.with_deleted = true;
	return SrMethodsOf(subject)->list_versions(&whole, &numbers) ||
		   FetchSubjectConfig(subject, false, &reply);
}

const char *
SrConfluentProperty(const SrSubject *subject, int number, const char *name)
{
	SrReply reply;

	return SrConfluentFetchVersion(subject->registry, subject->name, number,
								   true, &reply)
			   ? Property(&reply, "metadata", name)
			   : NULL;
}

List *
SrConfluentReservedNames(const SrSubject *subject, int number)
{
	const char *list = SrConfluentProperty(subject, number, SR_RESERVED_KEY);
	List *names = NIL;

	while (list != NULL && *(list += strspn(list, ", \t\r\n")) != '\0')
	{
		size_t length = strcspn(list, ",");

		names = lappend(names, SrTrim(list, length));
		list += length;
	}
	return names;
}
