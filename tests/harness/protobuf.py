"""Protobuf messages for tests, declared without a compiler."""

from confluent_kafka.schema_registry import protobuf  # noqa: F401 (loads the well-known types)
from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from google.protobuf.message_factory import GetMessageClass

POOL = descriptor_pool.Default()


def declare(package, messages, enums=None):
    """Adds a proto3 file, and returns its messages' classes by name.

    A message is {field: type}, where a type is as in a .proto file. "Outer.Inner" is nested, and "...Entry" a map's.
    """
    file = FileDescriptorProto(name=f"{package}.proto", package=package, syntax="proto3")
    for name, values in (enums or {}).items():
        file.enum_type.add(name=name, value=[{"name": value, "number": n} for n, value in enumerate(values)])
    declared = {}
    for name, fields in messages.items():
        outer, _, own = name.rpartition(".")
        message = declared[name] = (declared[outer].nested_type if outer else file.message_type).add(name=own)
        if own.endswith("Entry"):
            message.options.map_entry = True
        for number, (key, spelled) in enumerate(fields.items(), 1):
            *label, kind = spelled.split()
            field = message.field.add(name=key, number=number)
            field.label = field.LABEL_REPEATED if label == ["repeated"] else field.LABEL_OPTIONAL
            if label == ["optional"]:
                field.proto3_optional = True
                field.oneof_index = len(message.oneof_decl)
                message.oneof_decl.add(name=f"_{key}")
            if kind in messages or kind in (enums or {}):
                field.type = field.TYPE_MESSAGE if kind in messages else field.TYPE_ENUM
                field.type_name = f".{package}.{kind}"
            elif "." in kind:
                field.type = field.TYPE_MESSAGE
                field.type_name = f".{kind}"
                if (needed := POOL.FindMessageTypeByName(kind).file.name) not in file.dependency:
                    file.dependency.append(needed)
            else:
                field.type = FieldDescriptorProto.Type.Value(f"TYPE_{kind.upper()}")
    POOL.AddSerializedFile(file.SerializeToString())
    return {name: GetMessageClass(POOL.FindMessageTypeByName(f"{package}.{name}")) for name in messages}
