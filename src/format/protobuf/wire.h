/*
 * wire.h
 *		Protobuf in its binary form, as schemas hold it.
 *
 * Payloads are decoded by reader.c, which has its own faster routines.
 */
#ifndef SR_PROTOBUF_WIRE_H
#define SR_PROTOBUF_WIRE_H

#include "base/error.h"
#include "format/protobuf/descriptor.h"

/* Of messages, option values and imports; protoc stops at 32 messages. */
#define SR_PROTO_MAX_NESTING 100

/* Stands for NUL in a descriptor's C strings.  Neither is valid in text. */
#define SR_PROTO_NUL_STAND_IN 0xFF

/* Any of protobuf-c's structs, with its unknown fields; NULL gives none. */
extern SrWireBytes SrWirePack(const void *message);

/* Only for bytes that are known to be well formed and shallow */
extern void *SrWireUnpack(const ProtobufCMessageDescriptor *descriptor,
						  SrWireBytes bytes);

/* Whether a schema's text is a descriptor in base64, rather than .proto text */
extern bool SrProtoIsSerialized(const char *text);
extern SrFileDescriptor *SrProtoDeserialize(const char *text, SrError *error);

/* A fresh copy of a built-in import, or NULL if there is none at that path */
extern SrFileDescriptor *SrProtoBuiltin(const char *path);

#endif
