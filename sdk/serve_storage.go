package sdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"google.golang.org/grpc"

	"github.com/headwater/headwater/internal/handshake"
	"github.com/headwater/headwater/internal/transport"
	pb "github.com/headwater/headwater/sdk/proto/headwater/plugin/v1"
)

// storages are the file systems that a process has reached so far.
type storages struct {
	opened sync.Map // of *openedStorage, by the text of its Root

	mu    sync.Mutex
	conns map[string]*grpc.ClientConn // to other plugins, by socket
}

type openedStorage struct {
	mu      sync.Mutex
	storage Storage
}

func rootFrom(m *pb.Root) Root {
	return Root{Scheme: m.GetScheme(), Authority: m.GetAuthority(), WorkDir: m.GetWorkDir(), Options: m.GetOptions()}
}

// open returns the plugin's own Storage for a root.
func (s *server) open(ctx context.Context, m *pb.Root) (Storage, error) {
	if s.plugin.Driver == nil {
		return nil, s.lacks("storage")
	}
	root := rootFrom(m)
	entry, _ := s.storages.opened.LoadOrStore(fmt.Sprintf("%q", root), new(openedStorage))
	opened := entry.(*openedStorage)
	opened.mu.Lock()
	defer opened.mu.Unlock()
	if opened.storage == nil {
		// The Storage outlives the call that happens to open it.
		storage, err := s.plugin.Driver.Open(context.WithoutCancel(ctx), root)
		if err != nil {
			return nil, err
		}
		opened.storage = storage
	}
	return opened.storage, nil
}

// dial returns another plugin's Storage.
func (s *storages) dial(socket string, root *pb.Root) (Storage, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conns[socket] == nil {
		conn, err := handshake.Dial(socket)
		if err != nil {
			return nil, err
		}
		// A new socket is often a restarted plugin's.
		live := map[string]*grpc.ClientConn{socket: conn}
		for old, conn := range s.conns {
			if _, err := os.Stat(old); errors.Is(err, fs.ErrNotExist) {
				_ = conn.Close()
			} else {
				live[old] = conn
			}
		}
		s.conns = live
	}
	return RemoteStorage(s.conns[socket], rootFrom(root)), nil
}

type storageServer struct {
	pb.UnimplementedStorageServiceServer
	*server
}

func (s storageServer) Stat(ctx context.Context, request *pb.StatRequest) (*pb.StatResponse, error) {
	storage, err := s.open(ctx, request.Root)
	if err != nil {
		return nil, err
	}
	file, err := storage.Stat(ctx, request.Path)
	return &pb.StatResponse{File: fileMessage(file)}, err
}

func (s storageServer) List(ctx context.Context, request *pb.ListRequest) (*pb.ListResponse, error) {
	storage, err := s.open(ctx, request.Root)
	if err != nil {
		return nil, err
	}
	files, err := storage.List(ctx, request.Folder)
	response := new(pb.ListResponse)
	for _, file := range files {
		response.Files = append(response.Files, fileMessage(file))
	}
	return response, err
}

func (s storageServer) BlockLocations(ctx context.Context, request *pb.BlockLocationsRequest) (*pb.BlockLocationsResponse, error) {
	storage, err := s.open(ctx, request.Root)
	locator, ok := storage.(BlockLocator)
	if !ok {
		return nil, cmp.Or(err, s.lacks("block locations"))
	}
	blocks, err := locator.BlockLocations(ctx, fileFrom(request.File))
	response := new(pb.BlockLocationsResponse)
	for _, b := range blocks {
		response.Blocks = append(response.Blocks, &pb.Block{Offset: b.Offset, Length: b.Length, Locations: locationMessages(b.Locations)})
	}
	return response, err
}

func (s storageServer) Read(request *pb.ReadRequest, stream pb.StorageService_ReadServer) error {
	storage, err := s.open(stream.Context(), request.Root)
	if err != nil {
		return err
	}
	content, err := storage.Read(stream.Context(), fileFrom(request.File), request.Offset, request.Length)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = transport.Copy(io.LimitReader(content, request.Length), func(chunk []byte) error {
		return stream.Send(&pb.ReadResponse{Data: chunk})
	})
	return err
}

func (s storageServer) Create(stream pb.StorageService_CreateServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	storage, err := s.open(stream.Context(), first.Root)
	if err != nil {
		return err
	}
	content := &offeredContent{stream: stream}
	content.Recv = content.receive
	return storage.Create(stream.Context(), first.Path, content, first.Exclusive)
}

// An offeredContent is what another process has for a new file. It is asked for on first use.
type offeredContent struct {
	transport.Reader
	stream   pb.StorageService_CreateServer
	answered bool
	size     int64
}

func (c *offeredContent) answer(localPath string) error {
	if c.answered {
		return nil
	}
	c.answered = true
	return c.stream.Send(&pb.CreateResponse{LocalPath: localPath})
}

func (c *offeredContent) receive() (transport.Message, error) {
	if err := c.answer(""); err != nil {
		return transport.Message{}, err
	}
	m, err := c.stream.Recv()
	if c.size += int64(len(m.GetData())); m.GetEnd() != nil {
		err = checkSize(c.size, m.End)
	}
	if err != nil {
		return transport.Message{}, err
	}
	return transport.Message{Data: m.Data, End: m.End}, nil
}

// fill has the other process write the file.
func (c *offeredContent) fill(f *os.File) error {
	path, err := filepath.Abs(f.Name())
	if err = cmp.Or(err, c.answer(path)); err != nil {
		return err
	}
	m, err := c.stream.Recv()
	if m.GetEnd() == nil {
		return fmt.Errorf("the content stopped before its end: %v", err) //nolint:errorlint // io.EOF would pass for the end
	}
	written, err := f.Stat()
	if err != nil {
		return err
	}
	return checkSize(written.Size(), m.End)
}

func checkSize(size int64, end *pb.End) error {
	if size != end.Count {
		return fmt.Errorf("%d bytes came of the %d that were sent", size, end.Count)
	}
	return nil
}

func (s storageServer) Rename(ctx context.Context, request *pb.RenameRequest) (*pb.RenameResponse, error) {
	storage, err := s.open(ctx, request.Root)
	if err != nil {
		return nil, err
	}
	return new(pb.RenameResponse), storage.Rename(ctx, request.FromPath, request.ToPath)
}

func (s storageServer) Exchange(ctx context.Context, request *pb.ExchangeRequest) (*pb.ExchangeResponse, error) {
	storage, err := s.open(ctx, request.Root)
	exchanger, ok := storage.(Exchanger)
	if !ok {
		return nil, cmp.Or(err, s.lacks("an exchange of folders"))
	}
	return new(pb.ExchangeResponse), exchanger.Exchange(ctx, request.A, request.B)
}

func (s storageServer) Delete(ctx context.Context, request *pb.DeleteRequest) (*pb.DeleteResponse, error) {
	storage, err := s.open(ctx, request.Root)
	if err != nil {
		return nil, err
	}
	return new(pb.DeleteResponse), storage.Delete(ctx, request.Path, request.Recursive)
}
