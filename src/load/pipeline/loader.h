/*
 * loader.h
 *		Decoding events and writing them to the target.
 */
#ifndef SR_LOADER_H
#define SR_LOADER_H

#include "load/pipeline/target.h"

typedef struct SrLoader SrLoader;

/* Describes the target.  The loader lasts until the target changes. */
extern SrLoader *SrLoaderCreate(SrTarget *target);

/* Gives each pending event its outcome. */
extern void SrLoadSlice(SrLoader *loader, SrSlice *slice);

#endif
