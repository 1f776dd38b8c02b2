/*
 * remote.c
 *		The registries that settings point to.
 */
#include "postgres.h"

#include "registry/remote.h"

void
SrRemoteInit(void)
{
}
const SrRegistry *
SrConfluentRegistry(void)
{
	return NULL;
}
const SrRegistry *
SrGlueRegistry(void)
{
	return NULL;
}
