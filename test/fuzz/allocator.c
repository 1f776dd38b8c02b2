/*
 * allocator.c
 *		Memory contexts in which each chunk is a malloc of its own.
 *
 * PostgreSQL cuts chunks from large blocks, inside which AddressSanitizer sees
 * neither an overrun nor a use after a reset.  The linker's --wrap sends the
 * extension's contexts and pallocs here.  From version 16 on, the server takes
 * no new kinds of context, so there they are passed through.
 */
#include "postgres.h"

#include "lib/ilist.h"
#include "utils/memutils.h"

#include "instrument.h"

/* The linker chooses these names. */
extern MemoryContext
CreateContext(MemoryContext parent, const char *name, Size min_size,
			  Size first_size,
			  Size max_size) __asm__("__wrap_AllocSetContextCreateInternal");
extern void *Palloc(Size size) __asm__("__wrap_palloc");
extern void *Palloc0(Size size) __asm__("__wrap_palloc0");

#if PG_VERSION_NUM < 160000

typedef struct Context
{
	MemoryContextData header;
	dlist_head chunks;
} Context;

typedef struct Chunk
{
	dlist_node link;
	Size size;
	MemoryContext context; /* where pfree looks for it */
} Chunk;

static void *
Allocate(MemoryContext context, Size size)
{
	Chunk *chunk = malloc(sizeof(Chunk) + size);

	if (chunk == NULL)
		return NULL;
	chunk->size = size;
	chunk->context = context;
	dlist_push_head(&((Context *) context)->chunks, &chunk->link);
	context->mem_allocated += size;
	return chunk + 1;
}

static void
Free(MemoryContext context, void *pointer)
{
	Chunk *chunk = (Chunk *) pointer - 1;

	context->mem_allocated -= chunk->size;
	dlist_delete(&chunk->link);
	free(chunk);
}

static Size
ChunkSpace(MemoryContext context, void *pointer)
{
	return sizeof(Chunk) + ((Chunk *) pointer - 1)->size;
}

/* Always moves the chunk, so that a stale pointer shows. */
static void *
Reallocate(MemoryContext context, void *pointer, Size size)
{
	void *moved = Allocate(context, size);

	if (moved == NULL)
		return NULL;
	memcpy(moved, pointer, Min(size, ((Chunk *) pointer - 1)->size));
	Free(context, pointer);
	return moved;
}

static bool
IsEmpty(MemoryContext context)
{
	return dlist_is_empty(&((Context *) context)->chunks);
}

static void
Reset(MemoryContext context)
{
	dlist_mutable_iter chunks;

	dlist_foreach_modify(chunks, &((Context *) context)->chunks)
		Free(context, dlist_container(Chunk, link, chunks.cur) + 1);
}

static void
Delete(MemoryContext context)
{
	Reset(context);
	free(context);
}

static void
Stats(MemoryContext context, MemoryStatsPrintFunc print, void *print_arg,
	  MemoryContextCounters *totals, bool to_stderr)
{
	if (totals != NULL)
		totals->totalspace += context->mem_allocated;
}

static const MemoryContextMethods methods = {
	.alloc = Allocate,
	.free_p = Free,
	.realloc = Reallocate,
	.reset = Reset,
	.delete_context = Delete,
	.get_chunk_space = ChunkSpace,
	.is_empty = IsEmpty,
	.stats = Stats,
};

MemoryContext
CreateContext(MemoryContext parent, const char *name, Size min_size,
			  Size first_size, Size max_size)
{
	Context *context = malloc(sizeof(Context));

	if (context == NULL)
		elog(ERROR, "out of memory");
	dlist_init(&context->chunks);
	MemoryContextCreate(&context->header, T_AllocSetContext, &methods, parent,
						name);
	return &context->header;
}

/* For one of the server's contexts, a child that goes when that is reset */
static MemoryContext
CurrentGuardedContext(void)
{
	static const char name[] = "guarded chunks";
	MemoryContext current = CurrentMemoryContext;

	if (current->methods == &methods)
		return current;
	for (MemoryContext child = current->firstchild; child != NULL;
		 child = child->nextchild)
	{
		if (child->name == name)
			return child;
	}
	return CreateContext(current, name, 0, 0, 0);
}

#else

extern MemoryContext CreateServerContext(
	MemoryContext parent, const char *name, Size min_size, Size first_size,
	Size max_size) __asm__("__real_AllocSetContextCreateInternal");

MemoryContext
CreateContext(MemoryContext parent, const char *name, Size min_size,
			  Size first_size, Size max_size)
{
	return CreateServerContext(parent, name, min_size, first_size, max_size);
}

#define CurrentGuardedContext() CurrentMemoryContext

#endif

void *
Palloc(Size size)
{
	return MemoryContextAlloc(CurrentGuardedContext(), size);
}

void *
Palloc0(Size size)
{
	return MemoryContextAllocZero(CurrentGuardedContext(), size);
}

void *
SrAllocateCells(SrBuilder *builder, Size size)
{
	return MemoryContextAllocHuge(CurrentGuardedContext(), size);
}
