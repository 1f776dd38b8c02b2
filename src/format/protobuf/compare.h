/*
 * compare.h
 *		What rules.c and misreading.c share to compare two schemas.
 */
#ifndef SR_PROTOBUF_COMPARE_H
#define SR_PROTOBUF_COMPARE_H

#include "compat/check.h"
#include "format/protobuf/model.h"

/* Types of one group can read each other. */
typedef enum SrProtoTypeGroup
{
	SR_GROUP_VARINT,
	SR_GROUP_ZIGZAG,
	SR_GROUP_FIXED32,
	SR_GROUP_FIXED64,
	SR_GROUP_FLOAT,
	SR_GROUP_DOUBLE,
	SR_GROUP_STRING,
	SR_GROUP_MESSAGE,
	SR_GROUP_MAP
} SrProtoTypeGroup;

extern SrProtoTypeGroup SrProtoGroupOf(const SrField *field);

/* "repeated", "required" or "optional" */
extern const char *SrProtoLabelOf(const SrProtoField *field);

/* Empty if the file has none */
extern const char *SrProtoPackageOf(const SrProtoFile *file);
extern const char *SrProtoNameInPackage(const SrType *message);

/* The message's field with the number of another message's field, or NULL */
extern const SrField *SrProtoFieldNumbered(const SrType *message,
										   const SrField *like);

/* These report that two fields of one number differ. */
extern void SrProtoReportType(SrCheck *check, const char *kind,
							  const SrField *reader, const SrField *writer);
extern void SrProtoReportLabel(SrCheck *check, const SrProtoField *reader,
							   const SrProtoField *writer);

/* Reports the fields, and returns false, if their groups differ. */
extern bool SrProtoCheckSameGroup(SrCheck *check, const SrField *reader,
								  const SrField *writer);

#endif
