/*
 * recheck.c
 *		Asking a registry whether an id still means the schema that we hold.
 *
 * A registry that is rebuilt gives its ids to other schemas.  Decoding with the
 * old ones would put values into the wrong fields, often without an error.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/attempt.h"
#include "base/hash.h"
#include "registry/cache.h"
#include "registry/fingerprint.h"
#include "registry/recheck.h"
#include "registry/stored.h"
#include "registry/stored_access.h"
#include "registry/tables.h"

/*
 * Each key is compared once in a round.  A round ends with the client's
 * statement, however many batches that commits, or after SR_RETRY_INTERVAL_MS.
 */
typedef struct Round
{
	TimestampTz statement;
	TimestampTz began_at;
	char *stored_name;
	bool unreachable;
	HTAB *compared; /* of SrSchemaKey */
} Round;

static Round *
CurrentRound(const char *stored_name)
{
	static MemoryContext context;
	static Round round;
	MemoryContext caller;

	if (round.compared != NULL &&
		round.statement == GetCurrentStatementStartTimestamp() &&
		strcmp(round.stored_name, stored_name) == 0 &&
		!TimestampDifferenceExceeds(round.began_at, GetCurrentTimestamp(),
									SR_RETRY_INTERVAL_MS))
		return &round;

	if (context == NULL)
		context = AllocSetContextCreate(
			TopMemoryContext, "schema_registry compared", ALLOCSET_SMALL_SIZES);
	round = (Round){.statement = GetCurrentStatementStartTimestamp(),
					.began_at = GetCurrentTimestamp()};
	MemoryContextReset(context);
	caller = MemoryContextSwitchTo(context);
	round.stored_name = pstrdup(stored_name);
	round.compared = SrHashCreate("schema_registry compared keys",
								  sizeof(SrSchemaKey), sizeof(SrSchemaKey));
	MemoryContextSwitchTo(caller);
	return &round;
}

typedef struct Request
{
	SrRegistry registry;
	const SrSchemaKey *key;
	SrDefinition *definition;
	bool found;
} Request;

static void
Fetch(void *arg)
{
	Request *request = arg;
	SrError error;

	request->found = SrGetSchema(&request->registry, request->key,
								 request->definition, &error);
}

static bool
LeavesSchemaUnknown(int sqlstate)
{
	return SrIsOutage(sqlstate) || sqlstate == SR_ERRCODE_LIMIT;
}

/* False if the registry lacks the key, or does not answer the first time */
static bool
TryFetch(const SrRegistry *remote, const SrSchemaKey *key,
		 SrDefinition *definition, Round *round)
{
	Request request = {SrWithoutRetries(remote), key, definition};
	ErrorData *failure = SrAttemptRequest(Fetch, &request, LeavesSchemaUnknown);

	round->unreachable = failure != NULL && SrIsOutage(failure->sqlerrcode);
	return request.found;
}

static void __attribute__((noreturn))
RaiseChanged(const SrRegistry *remote, const SrSchemaKey *key)
{
	const char *stored_name = SrStoredName(remote);

	/* The cache may hold the old meaning even after the copy is dropped. */
	SrCacheClear();
	ereport(
		ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg("%s has changed its meaning in registry \"%s\"",
			   SrSchemaKeyName(key), SrIdentity(remote)),
		errdetail(
			"The registry has another schema under this id than before, as when it is rebuilt. sr_changed_schemas() lists the stored copies that differ."),
		SrFindCopy(remote, key) != NULL
			? errhint(
				  "First read any messages from before the change, with %s off. Then, for those written since: SELECT %s(%s, '%lld');",
				  SrOptionOf(remote, "\"fetch\""),
				  quote_qualified_identifier(
					  get_namespace_name(SrExtensionLookup().schema),
					  "sr_drop_stored_schemas"),
				  quote_literal_cstr(stored_name), (long long) key->id)
			: errhint("Run it again to use the registry's present schema."));
}

bool
SrCanRecheck(const SrRegistry *remote, const SrSchemaKey *key)
{
	/* A UUID is never given out twice. */
	return key->kind == SR_FRAME_CONFLUENT_ID && remote != NULL &&
		   !SrIsOffline(remote);
}

void
SrRecheck(const SrRegistry *remote, const SrSchemaKey *frame_key,
		  const SrDefinition *held)
{
	Round *round = CurrentRound(SrStoredName(remote));
	SrSchemaKey key = SrKeyAt(remote, frame_key);
	SrDefinition upstream;

	/* With the schema known, so is the kind of its id. */
	if (key.id_kind == SR_ID_WIDE)
		key.id_kind = SR_ID_GLOBAL;
	if (round->unreachable ||
		hash_search(round->compared, &key, HASH_FIND, NULL) != NULL)
		return;

	if (TryFetch(remote, &key, &upstream, round) &&
		!SrSameDefinition(*held, upstream))
		RaiseChanged(remote, &key);
	hash_search(round->compared, &key, HASH_ENTER, NULL);
}
