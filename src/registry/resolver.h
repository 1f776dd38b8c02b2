/*
 * resolver.h
 *		From a frame's key to its schema: cache, stored copies, registry.
 */
#ifndef SR_RESOLVER_H
#define SR_RESOLVER_H

#include "registry/registry.h"

/*
 * Changes whenever a key may have come to resolve differently, or the cache
 * wants memory back.  Whoever keeps schemas or the gate's verdict from row to
 * row compares it on each row, and lets go of them all when it has changed.
 */
extern uint64 sr_resolver_generation;

extern void SrResolverInit(void);

/* Advances the generation.  Cannot fail, so an assign hook may call it. */
extern void SrResolverInvalidate(void);

/*
 * The schema stays valid until the owner is reset or deleted.  Returns NULL
 * for an id that the registry does not have (42704) and for an unusable
 * schema, which make a bad row.  Any other failure is raised.
 */
extern const SrSchema *SrResolve(const SrSchemaKey *key, MemoryContext owner,
								 SrError *error);

/*
 * The registry that functions taking a subject address: Confluent if set, else
 * Glue if set, else the embedded one.  embedded_registry may be NULL.
 */
extern SrSubject SrSubjectNamed(const char *name,
								const char *embedded_registry);

/*
 * A subject's version, or SR_LATEST_VERSION, parsed and cached; valid as for
 * SrResolve.  Fills *version.  Raises 42704 if there is none.
 */
extern const SrSchema *SrResolveVersion(const SrSubject *subject, int number,
										MemoryContext owner,
										SrVersion *version);

/* Who answers for this kind of frame now; views and pipelines remember it. */
extern const char *SrResolverIdentity(SrFrameKind kind);

#endif
