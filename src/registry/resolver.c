/*
 * resolver.c
 *		From a frame's key to its schema.
 */
#include "postgres.h"

#include "registry/resolver.h"

uint64 sr_resolver_generation;
void
SrResolverInit(void)
{
}
void
SrResolverInvalidate(void)
{
	sr_resolver_generation++;
}
