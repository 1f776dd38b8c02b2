/*
 * key_types.c
 *		Whether keys' histories still hold after a key column has changed type.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "base/attempt.h"
#include "pipeline/history/equal_keys.h"
#include "pipeline/history/key_types.h"
#include "pipeline/history/packed_key.h"

/*
 * A type is noted as one of these letters and then its name, since it may have
 * been dropped by the time that we ask about it.
 */
typedef enum KeyKind
{
	KIND_INTEGER = 'i',
	KIND_TEXT = 't',
	KIND_PADDED = 'p',	  /* char(n) */
	KIND_CASELESS = 'c',  /* a string with many spellings, as in citext */
	KIND_INEXACT = 'x',	  /* any other type with many, such as a float */
	KIND_RESPELLED = 'r', /* its cast to text is not what a history has */
	KIND_OTHER = 'o'
} KeyKind;

typedef struct KeyType
{
	Oid typid; /* InvalidOid if the column is gone */
	int32 typmod;
	KeyKind kind;
	char *note;
} KeyType;

/* A search for a stored key that a column's new type would make another */
typedef struct Check
{
	int32 pipeline;
	int position;
	KeyKind former;
	KeyType now;
	SrPackedType packed;
} Check;

static bool
IsString(KeyKind kind)
{
	return kind == KIND_TEXT || kind == KIND_PADDED || kind == KIND_CASELESS;
}

static KeyKind
KindOf(Oid typid, int32 typmod, bool has_many_spellings)
{
	if (typid == INT2OID || typid == INT4OID || typid == INT8OID)
		return KIND_INTEGER;
	if (typid == BPCHAROID)
		return KIND_PADDED;
	if (TypeCategory(typid) == TYPCATEGORY_STRING)
		return has_many_spellings ? KIND_CASELESS : KIND_TEXT;
	if (has_many_spellings)
		return KIND_INEXACT;

	/* A numeric's scale is in the lower half of its typmod. */
	if (typid == BOOLOID || typid == INETOID ||
		(typid == NUMERICOID && (uint16) (typmod - VARHDRSZ) != 0))
		return KIND_RESPELLED;
	return KIND_OTHER;
}

static KeyType
TypeOfColumn(const SrPipeline *pipeline, const char *name)
{
	AttrNumber number = get_attnum(pipeline->target, name);
	KeyType type = {.note = ""};
	Oid collation;

	if (number == InvalidAttrNumber)
		return type;
	get_atttypetypmodcoll(pipeline->target, number, &type.typid, &type.typmod,
						  &collation);
	type.typid = getBaseTypeAndTypmod(type.typid, &type.typmod);
	type.kind =
		KindOf(type.typid, type.typmod, SrHasManySpellings(pipeline, name));
	type.note = psprintf("%c%s", type.kind,
						 format_type_extended(type.typid, type.typmod,
											  FORMAT_TYPE_TYPEMOD_GIVEN |
												  FORMAT_TYPE_FORCE_QUALIFY));
	return type;
}

/* Whether the change cannot have made any key another */
static bool
KeepsAllKeys(KeyKind former, KeyKind now)
{
	if (former == KIND_INTEGER)
		return now == KIND_INTEGER || IsString(now);
	if (former == KIND_TEXT)
		return IsString(now);
	return IsString(former) && now == former;
}

/* Whether a history's bytes cannot tell what its key has become */
static bool
ObscuresKeys(KeyKind former, const KeyType *now)
{
	return former == KIND_CASELESS || former == KIND_INEXACT ||
		   (former == KIND_RESPELLED && IsString(now->kind)) ||
		   (IsString(former) && now->typid == JSONBOID);
}

/* Raises an error if the value does not fit the new type. */
static bool
KeepsValue(Check *check, const char *start, const char *end,
		   const SrPackedValue *value)
{
	Datum converted;
	bool isnull = false;
	bytea *packed;

	if (ObscuresKeys(check->former, &check->now) ||
		(check->former == KIND_PADDED && end[-1] == ' '))
		return false;

	/* New padding is no change; see equal_keys.h. */
	converted = InputFunctionCall(
		&check->packed.input, SrPackedText(value), check->packed.input_param,
		IsString(check->now.kind) ? -1 : check->now.typmod);
	packed = SrPackKey(&(SrRow){&converted, &isnull}, list_make1_int(0),
					   &check->packed);
	return VARSIZE(packed) - VARHDRSZ == end - start &&
		   memcmp(VARDATA(packed), start, end - start) == 0;
}

static void
CheckKey(bytea *key, const SrStoredHistory *stored, void *arg)
{
	Check *check = arg;
	const char *start = VARDATA(key);
	const char *end = start;
	SrPackedValue value = {0};

	for (int i = 0; i <= check->position; i++)
	{
		start = end;
		end = SrReadPacked(start, (const char *) key + VARSIZE(key), &value);
	}
	if (!KeepsValue(check, start, end, &value))
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("a stored key has become another"));
}

static void
CheckStoredKeys(void *arg)
{
	Check *check = arg;
	SrHistoryStore *store = SrStoreOpen(check->pipeline);

	SrPackedTypeInit(&check->packed, check->now.typid);
	SrStoreScan(store, NULL, CheckKey, check);
	SrStoreClose(store);
}

/* Some types' input functions report a bad value as a syntax error. */
static bool
BlamesValue(int sqlstate)
{
	return ERRCODE_TO_CATEGORY(sqlstate) == ERRCODE_DATA_EXCEPTION ||
		   sqlstate == ERRCODE_SYNTAX_ERROR;
}

static void
CheckNewType(const SrPipeline *pipeline, int position, KeyType now,
			 bool widened)
{
	const char *name = list_nth(pipeline->target_key, position);
	const char *former = list_nth(pipeline->key_types, position);
	Check check = {pipeline->id, position, (KeyKind) former[0], now};

	/* Unlike a user's cast, a run's widening keeps a real's digits. */
	if (widened && check.former == KIND_INEXACT)
		check.former = KIND_OTHER;

	/* A carried value is packed as the source has it. */
	if (KeepsAllKeys(check.former, now.kind) ||
		(SrFindName(pipeline->options->carry, name) >= 0 &&
		 !ObscuresKeys(check.former, &now)) ||
		SrAttempt(CheckStoredKeys, &check, BlamesValue) == NULL)
		return;
	ereport(
		ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg(
			"the history of pipeline \"%s\" does not fit the new type of key column \"%s\"",
			pipeline->name, name),
		errdetail(
			"The column was of type %s%s. Its keys may now be spelled otherwise, so late events could overwrite rows.",
			former + 1,
			check.former == KIND_CASELESS
				? ", in which spellings could be equal"
				: ""),
		errhint(
			widened
				? "Alter the column to the wider type yourself, and run CALL sr_rebuild(%s)."
				: "Run CALL sr_rebuild(%s), or give the column its former type and values.",
			quote_literal_cstr(pipeline->name)));
}

static bool
HasNotes(const SrPipeline *pipeline)
{
	return list_length(pipeline->key_types) ==
		   list_length(pipeline->target_key);
}

static bool
IsAsNoted(const SrPipeline *pipeline, int position, const KeyType *type)
{
	return !OidIsValid(type->typid) ||
		   strcmp(type->note, list_nth(pipeline->key_types, position)) == 0;
}

bool
SrKeyWasRetyped(const SrPipeline *pipeline)
{
	ListCell *cell;

	foreach(cell, HasNotes(pipeline) ? pipeline->target_key : NIL)
	{
		KeyType type = TypeOfColumn(pipeline, lfirst(cell));

		if (!IsAsNoted(pipeline, foreach_current_index(cell), &type))
			return true;
	}
	return false;
}

bool
SrNoteKeyTypes(SrPipeline *pipeline, bool widened)
{
	MemoryContext caller;
	List *notes = NIL;
	ListCell *cell;

	if (HasNotes(pipeline) && !SrKeyWasRetyped(pipeline))
		return false;
	caller = MemoryContextSwitchTo(GetMemoryChunkContext(pipeline));
	foreach(cell, pipeline->target_key)
	{
		int position = foreach_current_index(cell);
		KeyType type = TypeOfColumn(pipeline, lfirst(cell));

		if (HasNotes(pipeline) && !IsAsNoted(pipeline, position, &type))
		{
			CheckNewType(pipeline, position, type, widened);
			pipeline->mixed_padding |= type.kind == KIND_PADDED;
		}
		notes = lappend(notes, type.note);
	}
	pipeline->key_types = notes;
	MemoryContextSwitchTo(caller);
	return true;
}
