/*
 * field_search.c
 *		Finding the field that a column's name stands for.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/formatting.h"

#include "type/column.h"
#include "type/field_search.h"

/* A small schema can have a vast number of paths, so a search needs an end. */
#define MAX_NESTED_CANDIDATES 100000

/* A column that no field has the exact name of */
typedef struct Unmatched
{
	const char *lower_name;
	int position;
	int rank;	  /* of the best field so far; the lower the better */
	List *path;	  /* that field */
	List *rivals; /* the paths of other fields of the same rank */
} Unmatched;

/* A record whose fields are yet to be offered to the columns */
typedef struct Visit
{
	const SrType *record;
	List *path;
	const struct Visit *parent;
} Visit;

/* Ranks below those of a field's own name, which are at most its depth */
#define RANK_ALIAS (PG_INT32_MAX - 2)
#define RANK_SNAKE_CASE (PG_INT32_MAX - 1)
#define RANK_NONE PG_INT32_MAX

typedef struct Search
{
	const SrType *root;
	List *queue;		/* of Visits, so that shallow fields come first */
	Unmatched *columns; /* sorted by lower_name */
	int ncolumns;
	const bool *taken; /* top-level fields that have a column of their name */
	int candidates_left;
} Search;

static int
CompareUnmatched(const void *a, const void *b)
{
	return strcmp(((const Unmatched *) a)->lower_name,
				  ((const Unmatched *) b)->lower_name);
}

/* The first column whose name does not sort before this one */
static Unmatched *
LowerBound(const Search *search, const char *name)
{
	int low = 0;
	int high = search->ncolumns;

	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (strcmp(search->columns[middle].lower_name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return &search->columns[low];
}

static bool
IsWithinItself(const Visit *visit)
{
	for (const Visit *above = visit->parent; above; above = above->parent)
	{
		if (above->record == visit->record)
			return true;
	}
	return false;
}

/*
 * Whether a field of this record could be a better match for some column.  A
 * name that was cut short says nothing about the rest of its path, so a record
 * within itself is not searched for such a name: flatten leaves it whole.
 */
static bool
IsWorthVisiting(const Search *search, const Visit *visit)
{
	char *prefix = psprintf("%s_", SrJoinPath(visit->path));
	char *stem = SrClipName(prefix, SR_MAX_STEM_LENGTH);
	bool recursive = IsWithinItself(visit);

	for (const Unmatched *column = LowerBound(search, stem);
		 column < search->columns + search->ncolumns &&
		 strncmp(column->lower_name, stem, strlen(stem)) == 0;
		 column++)
	{
		const char *name = column->lower_name;
		bool open = column->rank > list_length(visit->path) ||
					(column->rank > 0 && SrNameHasSuffix(name));

		if (open && strncmp(name, prefix, strlen(prefix)) == 0)
			return true;
		if (open && !recursive &&
			(SrNameHasSuffix(name) ||
			 strcmp(name, SrClipName(prefix, SR_MAX_NAME_LENGTH)) == 0))
			return true;
	}
	return false;
}

static void
CountCandidate(Search *search)
{
	CHECK_FOR_INTERRUPTS();
	if (search->candidates_left-- <= 0)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg(
				"more than %d nested fields of \"%s\" could match the columns' names",
				MAX_NESTED_CANDIDATES, SrTypeName(search->root)),
			errhint(
				"Read the outer field as jsonb, or an inner one with sr_get_as()."));
}

static void
Consider(Unmatched *column, List *path, int rank)
{
	if (rank == column->rank)
		column->rivals = lappend(column->rivals, path);
	else if (rank < column->rank)
	{
		column->rank = rank;
		column->path = path;
		column->rivals = NIL;
	}
}

/* Offer a field to the columns of a name.  Returns whether there are any. */
static bool
Offer(Search *search, const char *name, List *path, int rank)
{
	Unmatched *first = LowerBound(search, name);
	Unmatched *column = first;

	for (; column < search->columns + search->ncolumns &&
		   strcmp(column->lower_name, name) == 0;
		 column++)
		Consider(column, path, rank);
	return column != first;
}

static List *
PathTo(List *parent, const SrField *field)
{
	return lappend(list_copy(parent), unconstify(char *, field->name));
}

static void
SearchRecord(Search *search, const Visit *visit)
{
	for (int i = 0; i < visit->record->nfields; i++)
	{
		const SrField *field = &visit->record->fields[i];
		List *path = PathTo(visit->path, field);
		Visit inner = {SrTypeUnwrap(field->type), path, visit};

		if (visit->path != NIL)
			CountCandidate(search);

		/* A field that has a column of its very own is no rival for others. */
		if (!Offer(search, SrColumnName(path, true), path, 0) &&
			(visit->path != NIL || !search->taken[i]))
			Offer(search, SrClipName(SrJoinPath(path), SR_MAX_NAME_LENGTH),
				  path, list_length(path));

		if (SrTypeIsRecord(inner.record))
			search->queue =
				lappend(search->queue,
						memcpy(palloc(sizeof(inner)), &inner, sizeof(inner)));
	}
}

static inline bool
IsBetween(char c, char low, char high)
{
	return c >= low && c <= high;
}

/* Whether a word starts here, within a name such as orderId or HTTPStatus2 */
static bool
StartsWord(const char *at)
{
	if (IsBetween(at[0], 'A', 'Z'))
		return !IsBetween(at[-1], 'A', 'Z') || IsBetween(at[1], 'a', 'z');
	return IsBetween(at[0], '0', '9') != IsBetween(at[-1], '0', '9');
}

/*
 * If a column's name starts with a field's, returns the rest of it.  Lowers the
 * rank if the column has underscores between the field's words.
 */
static const char *
SkipName(const char *column, const char *name, int *rank)
{
	for (const char *at = name; *at != '\0'; at++, column++)
	{
		if (*column == '_' && *at != '_' && at > name && StartsWord(at))
		{
			*rank = RANK_SNAKE_CASE;
			column++;
		}
		if (*column != (char) pg_ascii_tolower((unsigned char) *at))
			return NULL;
	}
	return column;
}

/* Offer a column the fields that the rest of its name could spell loosely. */
static void
SearchLoosely(Search *search, Unmatched *column, const char *rest,
			  const SrType *record, List *parent, int rank)
{
	for (int i = 0; i < record->nfields; i++)
	{
		const SrField *field = &record->fields[i];
		const SrType *type = SrTypeUnwrap(field->type);

		for (int alias = -1; alias < list_length(field->aliases); alias++)
		{
			int own_rank = rank;
			const char *end = SkipName(
				rest, alias < 0 ? field->name : list_nth(field->aliases, alias),
				&own_rank);

			if (end == NULL)
				continue;
			CountCandidate(search);
			if (*end == '_' && SrTypeIsRecord(type))
				SearchLoosely(search, column, end + 1, type,
							  PathTo(parent, field), own_rank);
			else if (*end == '\0' &&
					 !(own_rank == column->rank &&
					   SrPathsEqual(column->path, PathTo(parent, field))))
				Consider(column, PathTo(parent, field), own_rank);
		}
	}
}

/*
 * Try aliases and snake case.  An alias is not for a field that has a column.
 */
static List *
MatchLoosely(Search *search, Unmatched *column, int count, List **paths)
{
	CHECK_FOR_INTERRUPTS();
	SearchLoosely(search, column, column->lower_name, search->root, NIL,
				  RANK_ALIAS);
	for (int i = 0; column->rank == RANK_ALIAS && i < count; i++)
	{
		if (SrPathsEqual(paths[i], column->path))
			return NIL;
	}
	return column->rivals == NIL ? column->path : NIL;
}

int
SrFindInAnyCase(const SrType *record, const char *name, int length)
{
	int found = -1;

	for (int i = 0; i < record->nfields; i++)
	{
		const SrField *field = &record->fields[i];

		if (field->name_length != length ||
			pg_strncasecmp(field->name, name, length) != 0)
			continue;
		if (found >= 0)
			return -1;
		found = i;
	}
	return found;
}

/* Whether a column has a field inside this one */
static bool
IsSpread(const Search *search, List *path)
{
	for (int i = 0; i < search->ncolumns; i++)
	{
		List *other = search->columns[i].path;

		CHECK_FOR_INTERRUPTS();
		if (list_length(other) > list_length(path) &&
			SrPathsEqual(list_truncate(list_copy(other), list_length(path)),
						 path))
			return true;
	}
	return false;
}

/* A flattened record has no column itself, so its name was free for another. */
static void
DropSpreadRivals(const Search *search, Unmatched *column)
{
	List *left = NIL;
	ListCell *cell;

	foreach(cell, lcons(column->path, list_copy(column->rivals)))
	{
		if (!IsSpread(search, lfirst(cell)))
			left = lappend(left, lfirst(cell));
		if (list_length(left) > 1)
			return;
	}
	if (left == NIL)
		return;
	column->path = linitial(left);
	column->rivals = NIL;
}

void
SrMatchColumns(const SrType *record, int count, const char *const *names,
			   List **paths)
{
	bool *taken = palloc0(sizeof(bool) * record->nfields);
	Visit top = {record};
	Search search = {record, NIL,	palloc(sizeof(Unmatched) * count),
					 0,		 taken, MAX_NESTED_CANDIDATES};

	for (int i = 0; i < count; i++)
	{
		int field;

		paths[i] = NIL;
		if (names[i] == NULL)
			continue;
		field = SrTypeFindField(record, names[i], (int) strlen(names[i]));
		if (field >= 0)
		{
			taken[field] = true;
			paths[i] =
				list_make1(unconstify(char *, record->fields[field].name));
		}
		else
			search.columns[search.ncolumns++] =
				(Unmatched){asc_tolower(names[i], strlen(names[i])), i,
							RANK_NONE, NIL, NIL};
	}
	if (search.ncolumns == 0)
		return;

	qsort(search.columns, search.ncolumns, sizeof(Unmatched), CompareUnmatched);
	SearchRecord(&search, &top);
	for (int i = 0; i < list_length(search.queue); i++)
	{
		if (IsWorthVisiting(&search, list_nth(search.queue, i)))
			SearchRecord(&search, list_nth(search.queue, i));
	}

	for (int i = 0; i < search.ncolumns; i++)
	{
		Unmatched *column = &search.columns[i];

		if (column->rivals != NIL)
			DropSpreadRivals(&search, column);
		if (column->rivals != NIL)
			ereport(
				ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
				errmsg(
					"column \"%s\" could be field \"%s\" or field \"%s\" of \"%s\"",
					names[column->position], SrPathText(column->path),
					SrPathText(linitial(column->rivals)), SrTypeName(record)),
				errhint(
					"Give the column its field's exact name, or name it \"%s\" or \"%s\".",
					SrColumnName(column->path, true),
					SrColumnName(linitial(column->rivals), true)));
		paths[column->position] = column->path;
	}
	for (int i = 0; i < search.ncolumns; i++)
	{
		Unmatched *column = &search.columns[i];

		if (column->rank == RANK_NONE)
			paths[column->position] =
				MatchLoosely(&search, column, count, paths);
	}
}
