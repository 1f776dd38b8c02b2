/*
 * instrument.h
 *		Comes before each source file of the instrumented build.
 */
#ifndef SR_FUZZ_INSTRUMENT_H
#define SR_FUZZ_INSTRUMENT_H

#include "postgres.h"

#include "value/builder.h"

/* Cells that lie side by side in a block would hide each other's overruns. */
#define SrBuilderAlloc(builder, size) SrGuardedAlloc(size)

extern void *SrGuardedAlloc(Size size);

#endif
