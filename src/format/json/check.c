/*
 * check.c
 *		Whether a JSON Schema is itself valid.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "base/hash.h"
#include "format/json/document.h"
#include "format/json/pattern.h"
#include "value/json_value.h"

typedef struct Visit
{
	const SrJsonPlace *place;
	bool finished;
} Visit;

typedef struct Checker
{
	const SrJsonDocument *document;
	bool strict;
	HTAB *visits;
	HTAB *resources; /* those whose dynamic anchors are pending or checked */
	List *pending;	 /* places that apply to other values than their parents */
	SrError *error;
} Checker;

static bool
IsNameList(const Checker *checker, const SrValue *list, SrJsonDraft draft)
{
	if (list->kind != SR_VALUE_ARRAY)
		return false;
	for (int i = 0; i < list->array.count; i++)
	{
		if (list->array.items[i].kind != SR_VALUE_TEXT)
			return false;
	}
	return !checker->strict ||
		   (SrJsonRepeatedItem(list) == NULL &&
			(list->array.count > 0 || draft != SR_JSON_DRAFT_4));
}

static bool
IsTypeList(const Checker *checker, const SrValue *type)
{
	if (type->kind != SR_VALUE_ARRAY)
		return SrJsonTypeNamed(type) != 0;
	for (int i = 0; i < type->array.count; i++)
	{
		if (SrJsonTypeNamed(&type->array.items[i]) == 0)
			return false;
	}
	return type->array.count > 0 &&
		   (!checker->strict || SrJsonRepeatedItem(type) == NULL);
}

static bool
IsDependencies(const Checker *checker, const SrValue *map, SrJsonDraft draft,
			   bool only_names)
{
	if (map->kind != SR_VALUE_MAP)
		return false;
	for (int i = 0; i < map->map.count; i++)
	{
		const SrValue *dependency = &map->map.entries[i].value;

		if ((only_names || dependency->kind == SR_VALUE_ARRAY) &&
			!IsNameList(checker, dependency, draft))
			return false;
	}
	return true;
}

/* Only a strict check of a stated draft asks for that draft's spelling. */
static const char *
UnmetExclusive(const Checker *checker, const SrValue *value,
			   const SrJsonPlace *place)
{
	bool is_boolean = value->kind == SR_VALUE_BOOLEAN;

	if ((!checker->strict || place->draft_is_assumed) &&
		(is_boolean || SrJsonIsNumber(value)))
		return NULL;
	if (place->draft == SR_JSON_DRAFT_4)
		return is_boolean ? NULL : "a boolean in draft 4";
	return SrJsonIsNumber(value) ? NULL : "a number";
}

/* What the value should have been, or NULL if it is that */
static const char *
UnmetForm(const Checker *checker, SrJsonForm form, const SrValue *value,
		  const SrJsonPlace *place)
{
	SrJsonDraft draft = place->draft;

	switch (form)
	{
		case SR_FORM_ANY:
			return NULL;
		case SR_FORM_SCHEMA_OR_ARRAY:
			return value->kind == SR_VALUE_ARRAY &&
						   draft >= SR_JSON_DRAFT_2020 &&
						   SrJsonKeyword(place->node, "prefixItems") != NULL
					   ? "one schema beside \"prefixItems\""
					   : NULL;
		case SR_FORM_SCHEMA:
			/* A subschema is checked in its own turn. */
			return NULL;
		case SR_FORM_SCHEMA_ARRAY:
			return value->kind == SR_VALUE_ARRAY && value->array.count > 0
					   ? NULL
					   : "an array of one or more schemas";
		case SR_FORM_SCHEMA_MAP:
			return value->kind == SR_VALUE_MAP ? NULL : "an object";
		case SR_FORM_DEPENDENCIES:
			return IsDependencies(checker, value, draft, false)
					   ? NULL
					   : "an object of schemas and arrays of distinct names";
		case SR_FORM_NAMES_MAP:
			return IsDependencies(checker, value, draft, true)
					   ? NULL
					   : "an object of arrays of distinct names";
		case SR_FORM_TYPE:
			return IsTypeList(checker, value)
					   ? NULL
					   : psprintf("%s, or an array of distinct ones",
								  SrJsonTypeNames(SR_JSON_ALL_TYPES));
		case SR_FORM_NAMES:
			if (IsNameList(checker, value, draft))
				return NULL;
			return draft == SR_JSON_DRAFT_4
					   ? "an array of one or more distinct names"
					   : "an array of distinct names";
		case SR_FORM_ARRAY:
			return value->kind == SR_VALUE_ARRAY ? NULL : "an array";
		case SR_FORM_STRING:
			return value->kind == SR_VALUE_TEXT ? NULL : "a string";
		case SR_FORM_BOOLEAN:
			return value->kind == SR_VALUE_BOOLEAN ? NULL : "a boolean";
		case SR_FORM_NUMBER:
			return SrJsonIsNumber(value) ? NULL : "a number";
		case SR_FORM_POSITIVE:
			return SrJsonIsNumber(value) && SrJsonSign(value) > 0
					   ? NULL
					   : "a number above zero";
		case SR_FORM_COUNT:
			return SrJsonTypeOf(value) == SR_JSON_INTEGER &&
						   SrJsonSign(value) >= 0
					   ? NULL
					   : "an integer of zero or more";
		case SR_FORM_EXCLUSIVE:
			return UnmetExclusive(checker, value, place);
	}
	pg_unreachable();
}

static bool
FailAt(const Checker *checker, const SrJsonPlace *place, const char *problem)
{
	return SrFail(checker->error, SR_ERRCODE_BAD_SCHEMA,
				  "invalid JSON Schema at \"%s\": %s", SrJsonLocation(place),
				  problem);
}

static bool
CheckPattern(const Checker *checker, const SrJsonPlace *place,
			 const char *source, int length)
{
	return SrJsonPatternCompile(source, length, checker->error) != NULL ||
		   FailAt(checker, place, checker->error->message);
}

static bool
CheckPatterns(const Checker *checker, const SrJsonPlace *place)
{
	const SrValue *pattern = SrJsonKeyword(place->node, "pattern");
	const SrValue *map = SrJsonKeyword(place->node, "patternProperties");

	for (int i = 0; map != NULL && i < map->map.count; i++)
	{
		if (!CheckPattern(checker, place, map->map.entries[i].key,
						  map->map.entries[i].key_length))
			return false;
	}
	return pattern == NULL || CheckPattern(checker, place, pattern->string.data,
										   pattern->string.length);
}

static bool
CheckKeywords(const Checker *checker, const SrJsonPlace *place)
{
	const SrValue *node = place->node;

	if (node->kind == SR_VALUE_BOOLEAN || place->draft == SR_JSON_DRAFT_OTHER)
		return true;
	if (node->kind != SR_VALUE_MAP)
		return FailAt(
			checker, place,
			psprintf("a schema must be an object or a boolean, not %s",
					 SrJsonShow(node)));

	for (int i = 0; i < node->map.count; i++)
	{
		const SrMapEntry *entry = &node->map.entries[i];
		const SrJsonKeywordForm *keyword = SrJsonFormOf(entry, place->draft);
		const char *unmet;

		if (keyword == NULL ||
			(keyword->scope == SR_SCOPE_NOTHING && !checker->strict))
			continue;
		unmet = UnmetForm(checker, keyword->form, &entry->value, place);
		if (unmet != NULL)
			return FailAt(checker, place,
						  psprintf("\"%s\" must be %s, not %s", keyword->name,
								   unmet, SrJsonShow(&entry->value)));
	}
	return CheckPatterns(checker, place);
}

static bool CheckPlace(Checker *checker, const SrJsonPlace *place);

static bool
CheckTarget(Checker *checker, const SrValue *target)
{
	return target == NULL ||
		   CheckPlace(checker, SrJsonPlaceOf(checker->document, target));
}

/*
 * A dynamic reference may lead to an anchor of any resource on the way to it.
 */
static void
AddDynamicAnchors(Checker *checker, const SrJsonPlace *place)
{
	const SrJsonPlace *resource =
		SrJsonPlaceOf(checker->document, place->resource);
	bool found;

	if (resource->dynamic_anchors == NIL)
		return;
	if (checker->resources == NULL)
		checker->resources = SrHashCreate("JSON Schema resources",
										  sizeof(void *), sizeof(void *));
	hash_search(checker->resources, &resource, HASH_ENTER, &found);
	if (!found)
		checker->pending =
			list_concat(checker->pending, resource->dynamic_anchors);
}

/*
 * Recurses only into what applies to the same value, so meeting an unfinished
 * node means that validation would never end.
 */
static bool
CheckPlace(Checker *checker, const SrJsonPlace *place)
{
	bool hidden = SrJsonIsOnlyRef(place);
	bool found;
	Visit *visit = hash_search(checker->visits, &place, HASH_ENTER, &found);
	ListCell *cell;

	if (found)
		return visit->finished ||
			   FailAt(checker, place, "$ref leads back here without end");
	visit->finished = false;

	if (!SrJsonCheckChain(checker->error) ||
		!SrJsonCheckTarget(place, checker->error) ||
		!CheckTarget(checker, place->target) ||
		!CheckTarget(checker, place->dynamic_target))
		return false;
	AddDynamicAnchors(checker, place);
	if ((checker->strict || !hidden) && !CheckKeywords(checker, place))
		return false;

	foreach(cell, place->children)
	{
		SrJsonPlace *child = lfirst(cell);
		SrJsonScope scope = hidden ? SR_SCOPE_NOTHING : child->keyword->scope;

		if (child->keyword->since > place->draft)
			continue;
		if (scope == SR_SCOPE_VALUE && !CheckPlace(checker, child))
			return false;
		if (scope == SR_SCOPE_MEMBERS || checker->strict)
			checker->pending = lappend(checker->pending, child);
	}
	visit->finished = true;
	return true;
}

bool
SrJsonCheckSchema(const SrJsonDocument *document, SrStrictness strictness,
				  SrError *error)
{
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "JSON Schema check", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	Checker checker = {
		.document = document,
		.strict = strictness == SR_STRICT,
		.visits =
			SrHashCreate("JSON Schema visits", sizeof(void *), sizeof(Visit)),
		.error = error,
	};
	bool valid = CheckPlace(&checker, SrJsonPlaceOf(document, document->root));

	for (int i = 0; valid && i < list_length(checker.pending); i++)
		valid = CheckPlace(&checker, list_nth(checker.pending, i));

	/* On failure, keep the scratch context: it holds the error's message. */
	MemoryContextSwitchTo(caller);
	if (valid)
		MemoryContextDelete(scratch);
	return valid;
}
