/*
 * descriptor.h
 *		Short names for the structs generated from descriptor.proto.
 */
#ifndef SR_PROTOBUF_DESCRIPTOR_H
#define SR_PROTOBUF_DESCRIPTOR_H

#include "google/protobuf/descriptor.pb-c.h"

#include "base/wire_field.h"

typedef Google__Protobuf__FileDescriptorProto SrFileDescriptor;
typedef Google__Protobuf__DescriptorProto SrMessageDescriptor;
typedef Google__Protobuf__FieldDescriptorProto SrFieldDescriptor;
typedef Google__Protobuf__OneofDescriptorProto SrOneofDescriptor;
typedef Google__Protobuf__EnumDescriptorProto SrEnumDescriptor;
typedef Google__Protobuf__EnumValueDescriptorProto SrEnumValueDescriptor;
typedef Google__Protobuf__ServiceDescriptorProto SrServiceDescriptor;
typedef Google__Protobuf__MethodDescriptorProto SrMethodDescriptor;

#define SR_PROTO_LABEL(name) \
	GOOGLE__PROTOBUF__FIELD_DESCRIPTOR_PROTO__LABEL__LABEL_##name

/* Numbered as in descriptor.proto */
typedef enum SrProtoType
{
	SR_PROTO_DOUBLE = 1,
	SR_PROTO_FLOAT,
	SR_PROTO_INT64,
	SR_PROTO_UINT64,
	SR_PROTO_INT32,
	SR_PROTO_FIXED64,
	SR_PROTO_FIXED32,
	SR_PROTO_BOOL,
	SR_PROTO_STRING,
	SR_PROTO_GROUP,
	SR_PROTO_MESSAGE,
	SR_PROTO_BYTES,
	SR_PROTO_UINT32,
	SR_PROTO_ENUM,
	SR_PROTO_SFIXED32,
	SR_PROTO_SFIXED64,
	SR_PROTO_SINT32,
	SR_PROTO_SINT64
} SrProtoType;

#define SR_PROTO_LAST_TYPE SR_PROTO_SINT64

#define SR_PROTO_MAX_NUMBER 536870911

#endif
