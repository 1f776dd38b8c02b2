/*
 * column_match.c
 *		Finding the field that a producer has for each of a set's columns.
 */
#include "postgres.h"

#include "base/names.h"
#include "table/column_match.h"
#include "table/source.h"
#include "table/spread.h"
#include "type/field_search.h"

/* A flattened column's record may be something else in this version. */
static void
CheckDeadEnd(const SrMatch *match, const SrColumn *column, SrFieldNode *last)
{
	if (last == match->root || SrTypeIsRecord(last->type))
		return;
	if (!SrFieldIsUntyped(last))
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg(
				"column \"%s\" has type %s in %s, but field \"%s\" is %s, not a record, in %s",
				column->name, SrSqlTypeText(SrTypeOfColumn(column)),
				column->schema, SrPathText(SrFieldPath(last)),
				SrSqlTypeText(SrTypeOfField(last)), match->producer->name));
	SrFieldTake(last);
}

static void
Pair(SrMatch *match, int index, SrFieldNode *node)
{
	match->nodes[index] = node;
	if (node->holder == NULL)
		node->holder = list_nth(match->columns, index);
	SrFieldTake(node);
}

/* Pair the columns that have had a field with that field. */
static void
MatchByLineage(SrMatch *match, int first, int end, bool in_table)
{
	for (int i = first; i < end; i++)
	{
		SrColumn *column = list_nth(match->columns, i);
		SrFieldNode *last = match->root;
		SrFieldNode *node;

		if (column->lineage == NULL || match->nodes[i] != NULL ||
			SrCarriedFieldOf(match->set, column) != NULL ||
			column->in_table != in_table)
			continue;
		node = SrFieldOf(match->root, column->lineage, &last);
		if (node == NULL && column->derived)
			CheckDeadEnd(match, column, last);
		else if (node != NULL &&
				 (node != match->root || !SrTypeIsRecord(node->type)))
			Pair(match, i, node);
	}
}

/* The names of those of the caller's columns that still lack a field */
static const char **
NamesToMatch(const SrMatch *match, int first, int end)
{
	const char **names = palloc0(sizeof(char *) * list_length(match->columns));

	for (int i = first; i < end; i++)
	{
		SrColumn *column = list_nth(match->columns, i);

		if (!column->derived && match->nodes[i] == NULL &&
			SrCarriedFieldOf(match->set, column) == NULL &&
			SrFindName(match->set->reserved, column->name) < 0)
			names[i] = SrColumnFirstName(column);
	}
	return names;
}

/* Whether a name is another, but for underscores that it may have added */
static bool
SpellsOut(const char *name, const char *other)
{
	for (; *name != '\0'; name++)
	{
		if (*name == *other)
			other++;
		else if (*name != '_')
			return false;
	}
	return *other == '\0';
}

/*
 * A field that has a column gets a second one only under its own name, not
 * under an alias.
 */
static bool
MayTakeByName(const SrColumn *column, const SrFieldNode *node)
{
	if (!SrFieldIsChosen(node) ||
		SrLineagesDiffer(SrLineageCurrent(column->lineage), node->lineage))
		return false;
	return !node->taken ||
		   (column->lineage == NULL && node->parent != NULL &&
			SpellsOut(column->name, SrColumnName(SrFieldPath(node), false)));
}

/* The caller's columns find their fields as those of sr_decode_as do. */
static void
MatchByName(SrMatch *match, int first, int end)
{
	const char **names = NamesToMatch(match, first, end);
	List **paths = palloc0(sizeof(List *) * end);
	bool is_record = SrTypeIsRecord(match->root->type);

	/* A field that has a column of its own name is no rival for others. */
	for (int i = first; i < end; i++)
	{
		if (match->nodes[i] != NULL && match->nodes[i]->parent == match->root)
			names[i] = match->nodes[i]->field->name;
	}
	if (is_record)
		SrMatchColumns(match->root->type, end, names, paths);

	for (int i = first; i < end; i++)
	{
		SrFieldNode *node;

		if (names[i] == NULL || match->nodes[i] != NULL ||
			(is_record ? paths[i] == NIL : !SrNamesWholeValue(names[i])))
			continue;
		node = SrFieldFind(match->root, paths[i]);
		if (MayTakeByName(list_nth(match->columns, i), node))
			Pair(match, i, node);
	}
}

/*
 * A union of records is one value, unless the caller names one of their fields:
 * in a column, or in the argument "fields".
 */
static bool
NamesFieldOf(const SrMatch *match, const SrType *record)
{
	SrFieldNode *root = SrFieldTreeCreate(record, NULL, false);
	List *names = list_copy(match->set->options->fields);
	ListCell *cell;

	foreach(cell, match->columns)
	{
		SrColumn *column = lfirst(cell);

		if (SrCarriedFieldOf(match->set, column) != NULL)
			continue;
		if (column->derived && column->path == NIL)
			return false;
		if (!column->derived &&
			SrFindName(match->set->reserved, column->name) < 0)
			names = lappend(names, SrColumnFirstName(column));
	}
	foreach(cell, names)
	{
		if (!SrNamesWholeValue(lfirst(cell)) &&
			SrFieldSpelled(root, lfirst(cell)) != NULL)
			return true;
	}
	return false;
}

/* Debezium's MongoDB connector sends a document as JSON text. */
static const SrType *
TypeAtRoot(const SrType *type, List *root)
{
	static const SrType document = {SR_KIND_STRING, SR_LOGICAL_JSON};
	SrFieldNode *node = SrFieldFind(SrFieldTreeCreate(type, NULL, false), root);

	if (node != NULL && node->type->kind == SR_KIND_STRING)
		return &document;
	return SrRecordAt(type, root);
}

/* The type whose fields give the columns, or NULL */
static const SrType *
RootType(const SrMatch *match)
{
	const SrType *type = SrTypeUnwrap(match->producer->type);
	const SrType *spread;

	if (match->set->root != NIL)
		return TypeAtRoot(type, match->set->root);
	spread = SrSpreadUnion(type);
	return spread != NULL && NamesFieldOf(match, spread) ? spread : type;
}

/* An item of "fields" goes on meaning the field that it first found. */
static SrFieldNode *
Choose(const SrMatch *match, char *item)
{
	SrLineage *known = SrLineageChosenAs(match->set->lineage, item);
	SrFieldNode *last;
	SrFieldNode *node =
		known != NULL ? SrFieldOf(match->root, known, &last) : NULL;

	if (node == NULL)
		node = SrFieldSpelled(match->root, item);
	if (node == NULL ||
		SrLineagesDiffer(SrLineageCurrent(known), node->lineage))
		return NULL;
	if (known == NULL && node->learns && node != match->root)
	{
		MemoryContext caller = MemoryContextSwitchTo(match->set->context);

		node->lineage->chosen_as = lappend(node->lineage->chosen_as, item);
		MemoryContextSwitchTo(caller);
	}
	node->chosen = true;
	return node;
}

SrMatch
SrMatchProducer(SrColumnSet *set, const SrProducer *producer, bool learn)
{
	List *fields = set->options->fields;
	SrMatch match = {.set = set,
					 .producer = producer,
					 .columns = list_concat_copy(set->columns, set->spare)};
	const SrType *type;

	SrSourceMeetProducer(set->options, producer);
	match.nlive = list_length(match.columns);
	match.columns = list_concat(match.columns, set->dropped);
	match.chosen = palloc0(sizeof(SrFieldNode *) * list_length(fields));
	match.nodes = palloc0(sizeof(SrFieldNode *) * list_length(match.columns));
	type = RootType(&match);
	if (type == NULL)
		return match;

	match.root = SrFieldTreeCreate(type, set->lineage, learn);
	match.root->chosen = fields == NIL;
	for (int i = 0; i < list_length(fields); i++)
		match.chosen[i] = Choose(&match, list_nth(fields, i));

	/* A column that the table has goes before one that is yet to be made. */
	MatchByLineage(&match, 0, match.nlive, true);
	MatchByName(&match, 0, match.nlive);
	MatchByLineage(&match, 0, match.nlive, false);
	if (set->dropped != NIL)
	{
		MatchByLineage(&match, match.nlive, list_length(match.columns), true);
		MatchByName(&match, match.nlive, list_length(match.columns));
	}
	return match;
}
