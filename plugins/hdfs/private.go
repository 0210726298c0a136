package hdfs

import (
	"errors"
	"fmt"
	"net"
	"reflect"
	"strings"

	"github.com/colinmarc/hdfs/v2"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// This file holds all that reaches past the public API of colinmarc/hdfs, which
// has no rename that spares its target, no block locations and no choice of
// replica. checkLibrary refuses a version that is laid out otherwise.

type executor interface {
	Execute(method string, request, response proto.Message) error
}

func checkLibrary() error {
	client, file := reflect.TypeFor[hdfs.Client](), reflect.TypeFor[hdfs.FileReader]()
	field := func(owner reflect.Type, name string) reflect.Type {
		if owner.Kind() == reflect.Pointer {
			owner = owner.Elem()
		}
		if f, ok := owner.FieldByName(name); ok {
			return f.Type
		}
		return reflect.TypeFor[struct{}]()
	}
	if field(client, "namenode").Implements(reflect.TypeFor[executor]()) &&
		field(client, "encryptionKey").Implements(reflect.TypeFor[proto.Message]()) &&
		field(file, "blocks") == reflect.TypeOf(new(hdfs.FileStatus).GetLocations().GetBlocks()) &&
		field(file, "ucLength").Kind() == reflect.Int64 && field(file, "enc").Kind() == reflect.Pointer &&
		field(field(field(file, "blockReader"), "stream"), "lastPacket").Kind() == reflect.Bool &&
		field(field(file, "blockReader"), "conn") == reflect.TypeFor[net.Conn]() {
		return nil
	}
	return errors.New("this program was built with a version of colinmarc/hdfs that the plugin does not know: build it with v2.9.0")
}

func private(owner any, name string) reflect.Value {
	field := reflect.ValueOf(owner).Elem().FieldByName(name)
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
}

// A reply is a message of the namenode's.
type reply struct{ protoreflect.Message }

// get returns a field, by its name in Hadoop's .proto files.
func (r reply) get(name protoreflect.Name) protoreflect.Value {
	return r.Get(r.Descriptor().Fields().ByName(name))
}

// fields are those of a request, by their names in Hadoop's .proto files.
type fields map[protoreflect.Name]any

func newMessage(name string) (protoreflect.Message, error) {
	kind, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName(name))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return kind.New(), nil
}

// call makes a request of Hadoop's ClientNamenodeProtocol.
func call(client *hdfs.Client, method string, arguments fields) (reply, error) {
	stem := "hadoop.hdfs." + strings.ToUpper(method[:1]) + method[1:]
	request, requestErr := newMessage(stem + "RequestProto")
	response, responseErr := newMessage(stem + "ResponseProto")
	if err := errors.Join(requestErr, responseErr); err != nil {
		return reply{}, err
	}
	for name, value := range arguments {
		request.Set(request.Descriptor().Fields().ByName(name), protoreflect.ValueOf(value))
	}
	return reply{response}, private(client, "namenode").Interface().(executor).Execute(method, request.Interface(), response.Interface())
}

// loadEncryptionKey fills a cache that the client would fill without a lock.
// On a cluster without a key, it would also ask again for every block.
func loadEncryptionKey(client *hdfs.Client) error {
	response, err := call(client, "getDataEncryptionKey", nil)
	if err == nil {
		key := response.Mutable(response.Descriptor().Fields().ByName("dataEncryptionKey"))
		private(client, "encryptionKey").Set(reflect.ValueOf(key.Message().Interface()))
	}
	return err
}

// locate returns the blocks that hold a range of a file, as the Locations of an
// otherwise empty status: the library exports no other name that leads to them.
func locate(client *hdfs.Client, path string, offset, length int64) (*hdfs.FileStatus, error) {
	response, err := call(client, "getBlockLocations", fields{"src": path, "offset": uint64(offset), "length": uint64(length)})
	status := new(hdfs.FileStatus)
	if err == nil && response.get("locations").Message().IsValid() {
		status.ProtoReflect().Set(status.ProtoReflect().Descriptor().Fields().ByName("locations"), response.get("locations"))
	}
	return status, err
}

// confined returns a new reader of a file that has been opened and not read. It
// knows of no block but the given one.
func confined[Block any](opened *hdfs.FileReader, block *Block) *hdfs.FileReader {
	file := *opened
	private(&file, "blocks").Set(reflect.ValueOf([]*Block{block}))
	if cipher := private(&file, "enc"); !cipher.IsNil() { // it keeps a position
		own := reflect.New(cipher.Type().Elem())
		own.Elem().Set(cipher.Elem())
		cipher.Set(own)
	}
	return &file
}

// connectionOf returns the connection that a reader has just read from without
// error, and whether it has also taken the empty packet that ends the reply.
func connectionOf(file *hdfs.FileReader) (used net.Conn, ended bool) {
	block := private(file, "blockReader").Interface()
	stream := private(block, "stream")
	if stream.IsNil() {
		return nil, false
	}
	used, _ = private(block, "conn").Interface().(net.Conn)
	return used, private(stream.Interface(), "lastPacket").Bool()
}

// flushedLength returns the length that a reader has learnt from a datanode, or
// 0 if its file is closed.
func flushedLength(file *hdfs.FileReader) int64 { return private(file, "ucLength").Int() }
