/*
 * remote.h
 *		The registries that settings point to.
 */
#ifndef SR_REMOTE_H
#define SR_REMOTE_H

#include "registry/registry.h"

/* Defines the settings.  Changing an identity calls SrResolverInvalidate. */
extern void SrRemoteInit(void);

/* NULL while "url" is empty */
extern const SrRegistry *SrConfluentRegistry(void);

/* NULL while "glue_region" is empty */
extern const SrRegistry *SrGlueRegistry(void);

#endif
