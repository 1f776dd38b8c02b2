/*
 * field_tree.c
 *		One producer's fields, and which of them have a column.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"

#include "table/field_tree.h"
#include "type/column.h"
#include "type/field_search.h"

static SrFieldNode *
Children(SrFieldNode *node)
{
	const SrType *record = node->type;
	SrLineage **lineages = NULL;

	if (node->children != NULL)
		return node->children;

	if (node->lineage != NULL)
		lineages = SrLineagesOf(node->lineage, record, node->learns);
	node->children = palloc0(sizeof(SrFieldNode) * record->nfields);
	for (int i = 0; i < record->nfields; i++)
	{
		node->children[i].field = &record->fields[i];
		node->children[i].type = SrTypeUnwrap(record->fields[i].type);
		node->children[i].parent = node;
		node->children[i].lineage = lineages != NULL ? lineages[i] : NULL;
		node->children[i].learns = node->learns;
	}
	return node->children;
}

static SrFieldNode *
FindChild(SrFieldNode *node, const char *name, int length, bool any_case)
{
	int position;

	if (!SrTypeIsRecord(node->type))
		return NULL;
	position = SrTypeFindField(node->type, name, length);
	if (position < 0 && any_case)
		position = SrFindInAnyCase(node->type, name, length);
	return position < 0 ? NULL : &Children(node)[position];
}

SrFieldNode *
SrFieldFind(SrFieldNode *root, List *path)
{
	SrFieldNode *node = root;

	for (int i = 0; node != NULL && i < list_length(path); i++)
	{
		const char *name = list_nth(path, i);

		node = FindChild(node, name, (int) strlen(name), false);
	}
	return node;
}

SrFieldNode *
SrFieldOf(SrFieldNode *root, SrLineage *lineage, SrFieldNode **last)
{
	SrFieldNode *parent;
	SrFieldNode *children;

	check_stack_depth();
	lineage = SrLineageCurrent(lineage);
	if (lineage->parent == NULL)
		return root;
	parent = SrFieldOf(root, lineage->parent, last);
	if (parent == NULL)
		return NULL;
	*last = parent;
	if (!SrTypeIsRecord(parent->type))
		return NULL;

	/* Looking at the children can merge their lineages. */
	children = Children(parent);
	lineage = SrLineageCurrent(lineage);
	for (int i = 0; i < parent->type->nfields; i++)
	{
		if (children[i].lineage == lineage)
			return &children[i];
	}
	return NULL;
}

const SrType *
SrRecordAt(const SrType *type, List *path)
{
	SrFieldNode *node = SrFieldFind(SrFieldTreeCreate(type, NULL, false), path);

	return node != NULL && SrTypeIsRecord(node->type) ? node->type : NULL;
}

SrFieldNode *
SrFieldTreeCreate(const SrType *type, SrLineage *lineage, bool learns)
{
	SrFieldNode *node = palloc0(sizeof(SrFieldNode));

	node->type = SrTypeUnwrap(type);
	node->lineage = lineage;
	node->learns = learns;
	if (lineage != NULL && SrTypeIsRecord(node->type))
		Children(node);
	return node;
}

/* A name may hold dots itself, so the longest that fits is tried first. */
static SrFieldNode *
FindDotted(SrFieldNode *node, const char *spelling)
{
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();

	for (int end = (int) strlen(spelling); end >= 0; end--)
	{
		SrFieldNode *found;

		if (spelling[end] != '.' && spelling[end] != '\0')
			continue;
		found = FindChild(node, spelling, end, true);
		if (found != NULL && spelling[end] == '.')
			found = FindDotted(found, spelling + end + 1);
		if (found != NULL)
			return found;
	}
	return NULL;
}

SrFieldNode *
SrFieldSpelled(SrFieldNode *root, const char *spelling)
{
	SrFieldNode *node = FindDotted(root, spelling);
	List *path = NIL;

	if (node == NULL && SrTypeIsRecord(root->type))
	{
		SrMatchColumns(root->type, 1, &spelling, &path);
		if (path != NIL)
			node = SrFieldFind(root, path);
	}
	else if (node == NULL && pg_strcasecmp(spelling, SR_VALUE_COLUMN) == 0)
		node = root;
	return node;
}

bool
SrFieldIsChosen(const SrFieldNode *node)
{
	while (node != NULL && !node->chosen)
		node = node->parent;
	return node != NULL;
}

bool
SrFieldIsRelinked(const SrFieldNode *node)
{
	while (node != NULL && !node->lineage->relinked)
		node = node->parent;
	return node != NULL;
}

void
SrFieldTake(SrFieldNode *node)
{
	node->taken = true;
	while ((node = node->parent) != NULL)
		node->taken_below = true;
}

static bool
IsRecursive(const SrFieldNode *node)
{
	for (const SrFieldNode *above = node->parent; above; above = above->parent)
	{
		if (above->type == node->type)
			return true;
	}
	return false;
}

/* Whether a node gets columns for its fields, in place of one for itself */
static bool
HasColumnPerField(const SrFieldNode *node, bool flatten)
{
	if (!SrTypeIsRecord(node->type))
		return false;
	return node->parent == NULL || node->taken_below ||
		   (flatten && node->type->nfields > 0 && !IsRecursive(node));
}

List *
SrFieldsUntaken(List *found, SrFieldNode *node, bool flatten)
{
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();

	if (node->taken)
		return found;
	if (HasColumnPerField(node, flatten))
	{
		for (int i = 0; i < node->type->nfields; i++)
			found = SrFieldsUntaken(found, &Children(node)[i], flatten);
		return found;
	}

	found = list_append_unique_ptr(found, node);
	if (list_length(found) > MaxHeapAttributeNumber)
		ereport(
			ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
			errmsg(
				"schema needs more than the %d columns that a table can have",
				MaxHeapAttributeNumber),
			errhint("Choose some with the argument \"fields\"."));
	return found;
}

List *
SrFieldPath(const SrFieldNode *node)
{
	List *path = NIL;

	for (; node->parent != NULL; node = node->parent)
		path = lcons(unconstify(char *, node->field->name), path);
	return path;
}
