/*
 * lineage.c
 *		One field through all the versions of a schema, whatever they call it.
 *
 * A name leads to one lineage.  A field that takes over another's name, as when
 * two are swapped, is filed under that name with a prime: "total'".
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/names.h"
#include "table/lineage.h"
#include "type/field_search.h"

typedef enum KeyKind
{
	KEY_NUMBER,
	KEY_NAME,
	KEY_NEWEST_NAME
} KeyKind;

typedef struct Key
{
	const char *text;
	KeyKind kind;
	int child; /* position in the parent's list */
} Key;

/* What one field can be recognized by */
typedef struct Clues
{
	const SrField *field;
	const char *name;	/* primed if the field took it over */
	const char *number; /* may be NULL */
	List *aliases;
} Clues;

typedef struct Search
{
	const SrType *record;
	List *children;
	bool *claimed; /* for each child */
	Key *keys;	   /* sorted, without regard to case */
	int nkeys;
} Search;

/* The ways to find a field's lineage, the surest first */
typedef enum Rule
{
	BY_NUMBER_AND_NEWEST_NAME,
	BY_NUMBER,
	BY_NAME_IF_NEWEST,
	BY_NAME,
	BY_ALIAS,
	BY_NEWEST_NAME,
	BY_ANY_CASE
} Rule;

SrLineage *
SrLineageCreate(SrLineage *parent, const char *name)
{
	MemoryContext caller = MemoryContextSwitchTo(
		parent != NULL ? GetMemoryChunkContext(parent) : CurrentMemoryContext);
	SrLineage *lineage = palloc0(sizeof(SrLineage));

	lineage->parent = parent;
	if (parent != NULL)
	{
		lineage->name = pstrdup(name);
		parent->children = lappend(parent->children, lineage);
	}
	MemoryContextSwitchTo(caller);
	return lineage;
}

static char *
Primed(const char *name)
{
	return psprintf("%s'", name);
}

static int
CompareKeys(const void *a, const void *b)
{
	const Key *left = a;
	const Key *right = b;
	int order = pg_strcasecmp(left->text, right->text);

	return order != 0 ? order : left->child - right->child;
}

static void
AddKeys(Search *search, List *texts, KeyKind kind, int child)
{
	for (int i = 0; i < list_length(texts); i++)
		search->keys[search->nkeys++] = (Key){list_nth(texts, i), kind, child};
}

static Search
StartSearch(const SrLineage *parent, const SrType *record)
{
	int count = list_length(parent->children);
	Search search = {record, list_copy(parent->children), palloc0(count)};
	Size room = count;

	for (int i = 0; i < count; i++)
	{
		SrLineage *child = list_nth(search.children, i);

		room += list_length(child->names) + list_length(child->numbers);
	}
	search.keys = palloc(room * sizeof(Key));
	for (int i = 0; i < count; i++)
	{
		SrLineage *child = list_nth(search.children, i);

		AddKeys(&search, child->numbers, KEY_NUMBER, i);
		AddKeys(&search, child->names, KEY_NAME, i);
		search.keys[search.nkeys++] = (Key){child->name, KEY_NEWEST_NAME, i};
	}
	qsort(search.keys, search.nkeys, sizeof(Key), CompareKeys);
	return search;
}

/* The positions of the children that have a key */
static List *
Lookup(const Search *search, KeyKind kind, const char *text, bool any_case)
{
	List *found = NIL;
	int low = 0;

	for (int high = text != NULL ? search->nkeys : 0; low < high;)
	{
		int middle = low + (high - low) / 2;

		if (pg_strcasecmp(search->keys[middle].text, text) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (const Key *key = search->keys + low;
		 text != NULL && key < search->keys + search->nkeys &&
		 pg_strcasecmp(key->text, text) == 0;
		 key++)
	{
		if (key->kind == kind && (any_case || strcmp(key->text, text) == 0))
			found = lappend_int(found, key->child);
	}
	return found;
}

/*
 * An alias that names another field of its own record says nothing, unless that
 * field was renamed too, and so took the name over.
 */
static Clues *
GatherClues(const SrType *record)
{
	Clues *clues = palloc0(record->nfields * sizeof(Clues));

	for (int i = 0; i < record->nfields; i++)
	{
		const SrField *field = &record->fields[i];

		clues[i] = (Clues){field, field->name};
		if (field->number != 0)
			clues[i].number = psprintf("%s=%d", record->name, field->number);
	}
	for (int i = 0; i < record->nfields; i++)
	{
		ListCell *cell;

		foreach(cell, record->fields[i].aliases)
		{
			char *alias = lfirst(cell);
			int other = SrTypeFindField(record, alias, (int) strlen(alias));

			if (other == i ||
				(other >= 0 && record->fields[other].aliases == NIL))
				continue;
			clues[i].aliases = lappend(clues[i].aliases, alias);
			if (other >= 0)
				clues[other].name = Primed(alias);
		}
	}
	return clues;
}

/* Whether a lineage has any number in the message that this number is of */
static bool
IsNumberedIn(const SrLineage *lineage, const char *number)
{
	ListCell *cell;

	foreach(cell, lineage->numbers)
	{
		if (strncmp(lfirst(cell), number, strcspn(number, "=") + 1) == 0)
			return true;
	}
	return false;
}

static List *
Candidates(const Search *search, const Clues *clues, Rule rule)
{
	List *found = NIL;
	ListCell *cell;

	if (rule <= BY_NUMBER)
		return Lookup(search, KEY_NUMBER, clues->number, false);
	if (rule <= BY_NAME)
		return Lookup(search, KEY_NAME, clues->name, false);
	if (rule > BY_ALIAS)
		return Lookup(search, KEY_NEWEST_NAME, clues->field->name,
					  rule == BY_ANY_CASE);
	foreach(cell, clues->aliases)
		found =
			list_concat(found, Lookup(search, KEY_NAME, lfirst(cell), false));
	return found;
}

static bool
Fits(const Search *search, const Clues *clues, Rule rule,
	 const SrLineage *lineage)
{
	switch (rule)
	{
		case BY_NUMBER_AND_NEWEST_NAME:
		case BY_NAME_IF_NEWEST:
			return strcmp(lineage->name, clues->field->name) == 0;
		case BY_NAME:
			/* A message may give a former name to a field with a new number. */
			return clues->number == NULL ||
				   !IsNumberedIn(lineage, clues->number);
		case BY_ANY_CASE:
			return SrFindInAnyCase(search->record, lineage->name,
								   (int) strlen(lineage->name)) >= 0;
		default:
			return true;
	}
}

static SrLineage *
Claim(Search *search, const Clues *clues, Rule rule)
{
	List *candidates = Candidates(search, clues, rule);
	ListCell *cell;

	foreach(cell, candidates)
	{
		SrLineage *lineage = list_nth(search->children, lfirst_int(cell));

		if (!search->claimed[lfirst_int(cell)] &&
			Fits(search, clues, rule, lineage))
		{
			search->claimed[lfirst_int(cell)] = true;
			return lineage;
		}
	}
	return NULL;
}

/* Add a copy of the text to one of the lineage's lists, unless it is there. */
static void
Note(const SrLineage *lineage, List **texts, const char *text)
{
	MemoryContext caller = MemoryContextSwitchTo(
		GetMemoryChunkContext(unconstify(SrLineage *, lineage)));

	if (SrFindName(*texts, text) < 0)
		*texts = lappend(*texts, pstrdup(text));
	MemoryContextSwitchTo(caller);
}

static int
CountCombinations(const SrLineage *parent)
{
	int count = 0;
	ListCell *cell;

	foreach(cell, parent->children)
		count = Max(count, bms_prev_member(
							   ((SrLineage *) lfirst(cell))->combinations, -1) +
							   1);
	return count;
}

/* Their children are merged in turn, when a version shows them to be one. */
static void
Merge(SrLineage *lineage, SrLineage *other)
{
	MemoryContext caller =
		MemoryContextSwitchTo(GetMemoryChunkContext(lineage));
	int offset = CountCombinations(lineage);
	ListCell *cell;

	foreach(cell, other->children)
	{
		SrLineage *child = lfirst(cell);
		Bitmapset *renumbered = NULL;

		for (int i = -1; (i = bms_next_member(child->combinations, i)) >= 0;)
			renumbered = bms_add_member(renumbered, offset + i);
		child->combinations = renumbered;
		child->parent = lineage;
	}
	foreach(cell, other->names)
		Note(lineage, &lineage->names, lfirst(cell));
	lineage->children = list_concat(lineage->children, other->children);
	lineage->numbers = list_concat(lineage->numbers, other->numbers);
	lineage->chosen_as = list_concat(lineage->chosen_as, other->chosen_as);
	lineage->combinations =
		bms_add_members(lineage->combinations, other->combinations);
	lineage->parent->children =
		list_delete_ptr(lineage->parent->children, other);
	lineage->relinked = true;
	other->successor = lineage;
	MemoryContextSwitchTo(caller);
}

/* The middle of a chain of renames may arrive after both of its ends. */
static void
MergeLinked(Search *search, const Clues *clues, SrLineage *lineage)
{
	List *linked = list_concat(Candidates(search, clues, BY_NAME),
							   Candidates(search, clues, BY_ALIAS));
	ListCell *cell;

	foreach(cell, linked)
	{
		SrLineage *other = list_nth(search->children, lfirst_int(cell));

		if (search->claimed[lfirst_int(cell)] ||
			SrLineagesDiffer(lineage, other))
			continue;
		search->claimed[lfirst_int(cell)] = true;
		Merge(lineage, other);
	}
}

static void
Learn(Search *search, const Clues *clues, SrLineage *lineage)
{
	const char *name = clues->field->name;
	ListCell *cell;

	/* Only a name never met is the newest, so a replay changes nothing. */
	lineage->relinked = false;
	if (lineage->names == NIL || (!SrLineageHasName(lineage, name) &&
								  SrFindName(lineage->names, Primed(name)) < 0))
	{
		bool taken = Candidates(search, clues, BY_NAME) != NIL;

		lineage->relinked = lineage->names != NIL;
		lineage->name =
			MemoryContextStrdup(GetMemoryChunkContext(lineage), name);
		Note(lineage, &lineage->names, taken ? Primed(name) : clues->name);
	}
	MergeLinked(search, clues, lineage);
	foreach(cell, clues->aliases)
	{
		if (Lookup(search, KEY_NAME, lfirst(cell), false) == NIL)
			Note(lineage, &lineage->names, lfirst(cell));
	}
	if (clues->number != NULL)
		Note(lineage, &lineage->numbers, clues->number);
}

static void
NoteCombination(SrLineage *parent, SrLineage **lineages, int count)
{
	Bitmapset *shared = count > 0 ? bms_copy(lineages[0]->combinations) : NULL;
	MemoryContext caller;
	int next;

	for (int i = 1; i < count; i++)
		shared = bms_int_members(shared, lineages[i]->combinations);
	if (!bms_is_empty(shared))
		return;

	next = CountCombinations(parent);
	caller = MemoryContextSwitchTo(GetMemoryChunkContext(parent));
	for (int i = 0; i < count; i++)
		lineages[i]->combinations =
			bms_add_member(lineages[i]->combinations, next);
	MemoryContextSwitchTo(caller);
}

SrLineage **
SrLineagesOf(SrLineage *parent, const SrType *record, bool learn)
{
	SrLineage **lineages = palloc0(record->nfields * sizeof(SrLineage *));
	Search search = StartSearch(parent, record);
	Clues *clues = GatherClues(record);

	for (Rule rule = 0; rule <= BY_ANY_CASE; rule++)
	{
		for (int i = 0; i < record->nfields; i++)
		{
			CHECK_FOR_INTERRUPTS();
			if (lineages[i] == NULL)
				lineages[i] = Claim(&search, &clues[i], rule);
		}
	}
	if (!learn)
		return lineages;

	for (int i = 0; i < record->nfields; i++)
	{
		if (lineages[i] == NULL)
			lineages[i] = SrLineageCreate(parent, record->fields[i].name);
		Learn(&search, &clues[i], lineages[i]);
	}
	NoteCombination(parent, lineages, record->nfields);
	return lineages;
}

bool
SrLineagesDiffer(const SrLineage *a, const SrLineage *b)
{
	ListCell *cell;

	if (a == NULL || b == NULL || a == b || a->parent != b->parent)
		return false;
	foreach(cell, a->numbers)
	{
		if (IsNumberedIn(b, lfirst(cell)))
			return true;
	}
	return bms_overlap(a->combinations, b->combinations);
}

bool
SrLineageHasName(const SrLineage *lineage, const char *name)
{
	ListCell *cell;

	foreach(cell, lineage->names)
	{
		if (pg_strcasecmp(lfirst(cell), name) == 0)
			return true;
	}
	return false;
}

static SrLineage *
ChildNamed(const SrLineage *parent, const char *name)
{
	ListCell *cell;

	foreach(cell, parent != NULL ? parent->children : NIL)
	{
		if (SrFindName(((SrLineage *) lfirst(cell))->names, name) >= 0)
			return lfirst(cell);
	}
	return NULL;
}

int
SrFindFieldByAnyName(const SrType *record, const char *name,
					 SrLineage **lineage)
{
	int found = SrTypeFindField(record, name, (int) strlen(name));
	List *names;

	*lineage = ChildNamed(*lineage, name);
	names = *lineage != NULL ? (*lineage)->names : NIL;
	for (int i = 0; found < 0 && i < record->nfields; i++)
	{
		if (SrFindName(record->fields[i].aliases, name) >= 0)
			found = i;
	}

	/*
	 * Another field may have taken over an old name, so try the newest first.
	 */
	for (int i = list_length(names) - 1; found < 0 && i >= 0; i--)
		found = SrTypeFindField(record, list_nth(names, i),
								(int) strlen(list_nth(names, i)));
	return found;
}

SrLineage *
SrLineageChosenAs(SrLineage *root, const char *item)
{
	SrLineage *found = SrFindName(root->chosen_as, item) >= 0 ? root : NULL;

	check_stack_depth();
	for (int i = 0; found == NULL && i < list_length(root->children); i++)
		found = SrLineageChosenAs(list_nth(root->children, i), item);
	return found;
}

List *
SrLineagePath(const SrLineage *lineage)
{
	List *path = NIL;

	for (; lineage->parent != NULL; lineage = lineage->parent)
		path = lcons(lineage->name, path);
	return path;
}
