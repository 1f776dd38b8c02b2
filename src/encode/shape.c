/*
 * shape.c
 *		How the columns of a row type make an object of a schema's type.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "encode/shape.h"
#include "type/column.h"
#include "type/field_search.h"

void (*sr_column_names_hook)(Oid table, const SrType *type, int count,
							 const char **names);

/* The parent's member of this name, which is added if it is new */
static SrRowMember *
GetMember(SrRowMember *parent, const char *name)
{
	SrRowMember *member;
	ListCell *cell;

	foreach(cell, parent->members)
	{
		member = lfirst(cell);
		if (strcmp(member->name, name) == 0)
			return member;
	}

	member = palloc(sizeof(SrRowMember));
	*member = (SrRowMember){name, (int) strlen(name), .column = -1};
	if (parent->type != NULL && SrTypeIsRecord(parent->type))
	{
		int field = SrTypeFindField(parent->type, name, member->name_length);

		member->is_stray = field < 0;
		if (field >= 0)
		{
			member->field = &parent->type->fields[field];
			member->type = SrTypeUnwrap(member->field->type);
		}
	}
	else if (parent->type != NULL && parent->type->kind == SR_KIND_MAP)
		member->type = SrTypeUnwrap(parent->type->items);
	parent->members = lappend(parent->members, member);
	return member;
}

static void
AddColumn(const SrEncoder *encoder, SrRowMember *member, int column,
		  const char *name, List *path)
{
	ListCell *cell;

	foreach(cell, path)
	{
		if (member->column < 0)
			member = GetMember(member, lfirst(cell));
	}
	if (member->column >= 0 || member->members != NIL)
		ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
				errmsg("field \"%s\" of %s has more than one column",
					   member->name, encoder->name),
				errdetail("One of them is \"%s\".", name));
	member->column = column;
}

static int
CompareMembers(const ListCell *a, const ListCell *b)
{
	const SrRowMember *left = lfirst(a);
	const SrRowMember *right = lfirst(b);

	return SrCompareKeys(left->name, left->name_length, right->name,
						 right->name_length);
}

static void
SortMembers(SrRowMember *parent)
{
	ListCell *cell;

	list_sort(parent->members, CompareMembers);
	foreach(cell, parent->members)
		SortMembers(lfirst(cell));
}

/* A schema that is not a record has one column, which is all of it. */
static bool
IsWholeValue(int count, const char *const *names)
{
	const char *only = NULL;

	for (int i = 0; i < count; i++)
	{
		if (names[i] != NULL && only != NULL)
			return false;
		if (names[i] != NULL)
			only = names[i];
	}
	return only != NULL && SrNamesWholeValue(only);
}

/* Returns whether each column has a field of its own. */
static bool
MatchColumns(const SrType *type, int count, const char *const *names,
			 List **paths)
{
	if (!SrTypeIsRecord(type))
		return IsWholeValue(count, names);

	SrMatchColumns(type, count, names, paths);
	for (int i = 0; i < count; i++)
	{
		if (names[i] != NULL && paths[i] == NIL)
			return false;
		for (int j = 0; j < i && paths[i] != NIL; j++)
		{
			if (paths[j] != NIL && llast(paths[j]) == llast(paths[i]) &&
				SrPathsEqual(paths[j], paths[i]))
				return false;
		}
	}
	return true;
}

SrRowMember *
SrShapeRow(const SrEncoder *encoder, TupleDesc desc, const SrType *type)
{
	int count = desc->natts;
	SrRowMember *root = palloc(sizeof(SrRowMember));
	const char **names = palloc0(sizeof(char *) * count);
	List **paths = palloc0(sizeof(List *) * count);
	bool is_message = type != NULL && type == SrTypeUnwrap(encoder->type);
	bool is_whole;
	Oid table;

	*root = (SrRowMember){.type = type, .column = -1};
	for (int i = 0; i < count; i++)
	{
		if (!TupleDescAttr(desc, i)->attisdropped)
			names[i] = NameStr(TupleDescAttr(desc, i)->attname);
	}
	if (type != NULL && !MatchColumns(type, count, names, paths) &&
		OidIsValid(table = get_typ_typrelid(desc->tdtypeid)))
	{
		sr_column_names_hook(table, type, count, names);
		MatchColumns(type, count, names, paths);
	}
	is_whole =
		is_message && !SrTypeIsRecord(type) && IsWholeValue(count, names);

	for (int i = 0; i < count; i++)
	{
		if (names[i] == NULL)
			continue;
		if (paths[i] == NIL && !is_whole)
			paths[i] = list_make1(unconstify(char *, names[i]));
		AddColumn(encoder, root, i, NameStr(TupleDescAttr(desc, i)->attname),
				  paths[i]);
	}
	SortMembers(root);
	return root;
}

bool
SrRowMemberIsNull(const SrRowMember *member, const bool *nulls)
{
	ListCell *cell;

	foreach(cell, member->members)
	{
		if (!SrRowMemberIsNull(lfirst(cell), nulls))
			return false;
	}
	return member->column < 0 || nulls[member->column];
}
