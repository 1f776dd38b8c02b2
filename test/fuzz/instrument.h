/*
 * instrument.h
 *		Comes before each source file of the instrumented build.
 */
#ifndef SR_FUZZ_INSTRUMENT_H
#define SR_FUZZ_INSTRUMENT_H

#include "postgres.h"

#include "value/builder.h"

/*
 * Cells that lie side by side in a block would hide each other's overruns.  So
 * a builder has no block, and allocator.c takes over its slow path.  Outside
 * builder.h, sizes are not rounded up either.
 */
#define SrBuilderInit(builder, ...) \
	(SrBuilderInit(builder, __VA_ARGS__), (builder)->end = (builder)->free)
#define SrBuilderAlloc(builder, size) SrAllocateCells(builder, size)

extern void *SrAllocateCells(SrBuilder *builder,
							 Size size) __asm__("__wrap_SrBuilderAllocSlow");

#endif
