/*
 * avro_steps.c
 *		An Avro type, compiled for writing.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/hash.h"
#include "encode/avro_steps.h"

typedef struct Container
{
	const SrType *type;
	SrAvroWriteStep *children;
} Container;

/* Containers wait in a list, so that a long chain of types needs no stack. */
typedef struct Compiler
{
	HTAB *containers;
	List *unfinished;
} Compiler;

static int
CountChildren(const SrType *type)
{
	return type->items != NULL ? 1 : type->nfields + type->nbranches;
}

static const SrType *
ChildType(const SrType *type, int position)
{
	if (type->kind == SR_KIND_RECORD)
		return type->fields[position].type;
	return type->kind == SR_KIND_UNION ? type->branches[position] : type->items;
}

static SrAvroWriteStep
MakeStep(Compiler *compiler, const SrType *type)
{
	SrAvroWriteStep step = {.null_branch = SR_NOT_NULLABLE};
	Container *container;
	bool found;

	if (type->nbranches == 2 && SrTypeUnwrap(type) != type)
	{
		step.null_branch = (int8) (type->branches[1]->kind == SR_KIND_NULL);
		type = SrTypeUnwrap(type);
	}
	step.type = type;
	step.kind = type->logical == SR_LOGICAL_NONE ? type->kind : SR_KIND_ANY;
	if (CountChildren(type) == 0)
		return step;

	container = hash_search(compiler->containers, &type, HASH_ENTER, &found);
	if (!found)
	{
		container->children = palloc(CountChildren(type) * sizeof(step));
		compiler->unfinished = lappend(compiler->unfinished, container);
	}
	step.children = container->children;
	return step;
}

const SrAvroWriteStep *
SrAvroCompileForWriting(const SrType *root)
{
	Compiler compiler = {
		SrHashCreate("Avro containers", sizeof(SrType *), sizeof(Container))};
	SrAvroWriteStep *step = palloc(sizeof(SrAvroWriteStep));

	*step = MakeStep(&compiler, root);
	while (compiler.unfinished != NIL)
	{
		Container *container = llast(compiler.unfinished);

		CHECK_FOR_INTERRUPTS();
		compiler.unfinished = list_delete_last(compiler.unfinished);
		for (int i = 0; i < CountChildren(container->type); i++)
			container->children[i] =
				MakeStep(&compiler, ChildType(container->type, i));
	}
	hash_destroy(compiler.containers);
	return step;
}
