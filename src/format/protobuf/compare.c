/*
 * compare.c
 *		What rules.c and misreading.c share to compare two schemas.
 */
#include "postgres.h"

#include "format/protobuf/compare.h"

static const SrProtoTypeGroup type_groups[] = {
	[SR_PROTO_DOUBLE] = SR_GROUP_DOUBLE,
	[SR_PROTO_FLOAT] = SR_GROUP_FLOAT,
	[SR_PROTO_INT64] = SR_GROUP_VARINT,
	[SR_PROTO_UINT64] = SR_GROUP_VARINT,
	[SR_PROTO_INT32] = SR_GROUP_VARINT,
	[SR_PROTO_FIXED64] = SR_GROUP_FIXED64,
	[SR_PROTO_FIXED32] = SR_GROUP_FIXED32,
	[SR_PROTO_BOOL] = SR_GROUP_VARINT,
	[SR_PROTO_STRING] = SR_GROUP_STRING,
	[SR_PROTO_GROUP] = SR_GROUP_MESSAGE,
	[SR_PROTO_MESSAGE] = SR_GROUP_MESSAGE,
	[SR_PROTO_BYTES] = SR_GROUP_STRING,
	[SR_PROTO_UINT32] = SR_GROUP_VARINT,
	[SR_PROTO_ENUM] = SR_GROUP_VARINT,
	[SR_PROTO_SFIXED32] = SR_GROUP_FIXED32,
	[SR_PROTO_SFIXED64] = SR_GROUP_FIXED64,
	[SR_PROTO_SINT32] = SR_GROUP_ZIGZAG,
	[SR_PROTO_SINT64] = SR_GROUP_ZIGZAG,
};

SrProtoTypeGroup
SrProtoGroupOf(const SrField *field)
{
	return field->type->kind == SR_KIND_MAP
			   ? SR_GROUP_MAP
			   : type_groups[SrProtoFieldOf(field)->type];
}

static const char *
TypeNameOf(const SrField *field)
{
	const SrProtoField *proto = SrProtoFieldOf(field);

	if (SrProtoGroupOf(field) == SR_GROUP_MAP)
		return "a map";
	return proto->element->name ? proto->element->name
								: SrProtoTypeKeyword(proto->type);
}

const char *
SrProtoLabelOf(const SrProtoField *field)
{
	if (field->repeated)
		return "repeated";
	return field->required ? "required" : "optional";
}

const char *
SrProtoPackageOf(const SrProtoFile *file)
{
	return file->descriptor->package ? file->descriptor->package : "";
}

const char *
SrProtoNameInPackage(const SrType *message)
{
	size_t length = strlen(SrProtoPackageOf(SrProtoMessageOf(message)->file));

	return message->name + (length > 0 ? length + 1 : 0);
}

const SrField *
SrProtoFieldNumbered(const SrType *message, const SrField *like)
{
	int position = SrProtoFindField(message, SrProtoFieldOf(like)->number);

	return position >= 0 ? &message->fields[position] : NULL;
}

void
SrProtoReportType(SrCheck *check, const char *kind, const SrField *reader,
				  const SrField *writer)
{
	SrBreak(
		check, NULL, kind,
		"field %d is %s in the %s schema and %s in the %s one; keep the old "
		"type, and give the new one a new field number",
		SrProtoFieldOf(reader)->number, TypeNameOf(reader), check->reader,
		TypeNameOf(writer), check->writer);
}

void
SrProtoReportLabel(SrCheck *check, const SrProtoField *reader,
				   const SrProtoField *writer)
{
	SrBreak(check, NULL, "FIELD_NUMERIC_LABEL_CHANGED",
			"field %d is %s in the %s schema and %s in the %s one; keep the "
			"old label, or use a new field number",
			reader->number, SrProtoLabelOf(reader), check->reader,
			SrProtoLabelOf(writer), check->writer);
}

bool
SrProtoCheckSameGroup(SrCheck *check, const SrField *reader,
					  const SrField *writer)
{
	if (SrProtoGroupOf(reader) == SrProtoGroupOf(writer))
		return true;
	SrProtoReportType(check,
					  Max(SrProtoGroupOf(reader), SrProtoGroupOf(writer)) >=
							  SR_GROUP_MESSAGE
						  ? "FIELD_KIND_CHANGED"
						  : "FIELD_SCALAR_KIND_CHANGED",
					  reader, writer);
	return false;
}
