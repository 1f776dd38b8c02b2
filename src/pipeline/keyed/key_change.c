/*
 * key_change.c
 *		Pairing the delete and the create that Debezium sends for a new key.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "pipeline/blame.h"
#include "pipeline/history/position.h"
#include "pipeline/keyed/key_change.h"

typedef struct OldKey
{
	const bytea *header;
	List *values; /* C strings */
} OldKey;

/* Whether Debezium's JSON spells each of the key's columns as we do */
static bool
IsSpelledAlike(const SrTargetTable *target)
{
	ListCell *cell;

	foreach(cell, target->key_columns)
	{
		Oid type = getBaseType(((SrColumn *) lfirst(cell))->typid);

		if (type != INT2OID && type != INT4OID && type != INT8OID &&
			type != TEXTOID && type != VARCHAROID && type != UUIDOID)
			return false;
	}
	return true;
}

static List *
SpellKey(const SrTargetTable *target, const SrChange *change)
{
	List *values = NIL;
	ListCell *cell;

	foreach(cell, target->key_positions)
	{
		int position = lfirst_int(cell);
		Oid output;
		bool is_varlena;

		getTypeOutputInfo(TupleDescAttr(target->desc, position)->atttypid,
						  &output, &is_varlena);
		values = lappend(values, OidOutputFunctionCall(
									 output, change->row.values[position]));
	}
	return values;
}

static void
ParseOldKey(void *arg)
{
	OldKey *key = arg;
	Jsonb *object = DatumGetJsonbP(DirectFunctionCall1(
		jsonb_in, CStringGetDatum(text_to_cstring(key->header))));
	JsonbIterator *fields = JsonbIteratorInit(&object->root);
	JsonbIteratorToken token;
	JsonbValue value;

	while ((token = JsonbIteratorNext(&fields, &value, true)) != WJB_DONE)
	{
		if (token == WJB_VALUE && value.type == jbvString)
			key->values = lappend(key->values, pnstrdup(value.val.string.val,
														value.val.string.len));
		else if (token == WJB_VALUE && value.type == jbvNumeric)
			key->values =
				lappend(key->values, numeric_normalize(value.val.numeric));
	}
}

static int
CompareStrings(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst(a), lfirst(b));
}

/* Values are sorted, since columns need not be named as the header's fields. */
bytea *
SrKeyChangeLink(const SrTargetTable *target, const SrChange *change)
{
	bool is_delete = change->action == SR_ACTION_DELETE;
	OldKey old = {
		SrEventHeader(target, change->event,
					  is_delete ? SR_HEADER_NEW_KEY : SR_HEADER_OLD_KEY)};
	StringInfoData link;
	ListCell *cell;

	if (old.header == NULL || target->output != NULL ||
		!SrHasLogPosition(change->position) || !IsSpelledAlike(target))
		return NULL;
	if (is_delete)
		old.values = SpellKey(target, change);
	else if (SrAttempt(ParseOldKey, &old, SrBlamesData) != NULL ||
			 list_length(old.values) != list_length(target->key_columns))
		return NULL;
	list_sort(old.values, CompareStrings);

	/* No real key starts with a null. */
	SrBeginBytes(&link);
	appendStringInfoChar(&link, SR_PACKED_NULL);
	for (int i = 0; i < SR_LOG_VALUES - 1; i++)
		SrPackOrdinal(&link, &change->position->values[SR_AT_LOG + i]);
	foreach(cell, old.values)
		SrPackBytes(&link, SR_PACKED_TEXT, lfirst(cell),
					(int) strlen(lfirst(cell)));
	return SrEndBytes(&link);
}
