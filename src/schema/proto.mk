# Build rules for the Protobuf descriptors.
