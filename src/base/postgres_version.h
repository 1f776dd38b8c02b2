/*
 * postgres_version.h
 *		Differences between PostgreSQL versions that several files meet.
 */
#ifndef SR_POSTGRES_VERSION_H
#define SR_POSTGRES_VERSION_H

#if PG_VERSION_NUM < 150000
#error "schema_registry requires PostgreSQL 15 or later"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#endif
