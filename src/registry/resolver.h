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

/* Forget unknown ids and the gate's verdicts, so that they are tried again. */
extern void SrResolverForgetFailures(void);

/*
 * The schema stays valid until the owner is reset or deleted.  Returns NULL
 * for an id that the registry does not have (42704) and for an unusable
 * schema, which make a bad row.  Any other failure is raised.
 */
extern const SrSchema *SrResolve(const SrSchemaKey *key, MemoryContext owner,
								 SrError *error);

/*
 * The registry that functions taking a subject address: Confluent if set, else
 * Glue if set, else the embedded one.  Naming an embedded_registry, which may
 * be NULL, chooses the embedded one whatever is set.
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

/* The same for a version whose id is at hand.  Sets its definition. */
extern const SrSchema *SrResolveKnownVersion(const SrRegistry *registry,
											 MemoryContext owner,
											 SrVersion *version);

/*
 * A key's definition as its registry gave it, usable or not, in the current
 * memory context.  Fails, or raises, as SrResolve does when there is none.
 */
extern bool SrResolveDefinition(const SrSchemaKey *key,
								SrDefinition *definition, SrError *error);

/* The key that frames of this registry have for the version; raises if none */
extern SrSchemaKey SrVersionKey(const SrRegistry *registry,
								const SrVersion *version);

/* The remote registry that is set for this kind of frame, or NULL */
extern const SrRegistry *SrRemoteRegistryFor(SrFrameKind kind);

/* Raises 42704 for a subject or, unless number is 0, for its version. */
extern void SrRaiseUnknownVersion(const SrSubject *subject, int number)
	__attribute__((noreturn));

/* Who answers for this kind of frame now; views and pipelines remember it. */
extern const char *SrResolverIdentity(SrFrameKind kind);

/* Whether what sr_store_subject recorded answers in place of the registry */
extern bool SrFetchIsOff(void);

#endif
