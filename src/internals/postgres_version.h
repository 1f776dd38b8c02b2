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
#else
/*
 * Version 16 joined the checks for each kind of object, and added SET ROLE's.
 */
#define object_aclcheck(catalog, object, role, mode) \
	SR_ACLCHECK_##catalog(object, role, mode)
#define SR_ACLCHECK_ForeignServerRelationId pg_foreign_server_aclcheck
#define SR_ACLCHECK_NamespaceRelationId pg_namespace_aclcheck
#define SR_ACLCHECK_ProcedureRelationId pg_proc_aclcheck
#define object_ownercheck(catalog, object, role) \
	SR_OWNERCHECK_##catalog(object, role)
#define SR_OWNERCHECK_RelationRelationId pg_class_ownercheck
#define member_can_set_role is_member_of_role
#endif

#endif
