/*
 * recheck.h
 *		Asking a registry whether an id still means the schema that we hold.
 */
#ifndef SR_REGISTRY_RECHECK_H
#define SR_REGISTRY_RECHECK_H

#include "registry/registry.h"

/* Whether the key could have changed, and may be asked for.  Takes NULL. */
extern bool SrCanRecheck(const SrRegistry *remote, const SrSchemaKey *key);

/*
 * Raises 55000 if the registry has another schema under the key.  It is no
 * error if the registry lacks the key, or is out of reach.
 */
extern void SrRecheck(const SrRegistry *remote, const SrSchemaKey *frame_key,
					  const SrDefinition *held);

#endif
