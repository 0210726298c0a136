package sdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"google.golang.org/grpc"

	"github.com/headwater/headwater/internal/fault"
	"github.com/headwater/headwater/internal/transport"
	pb "github.com/headwater/headwater/sdk/proto/headwater/plugin/v1"
)

// RemoteStorage returns the Storage that the plugin at the other end of conn
// opens for root. It is also a [BlockLocator] and an [Exchanger]. The engine
// and [Serve] call it; a format is simply given the result in its [Target].
func RemoteStorage(conn grpc.ClientConnInterface, root Root) Storage {
	return remoteStorage{
		client: pb.NewStorageServiceClient(conn),
		root:   &pb.Root{Scheme: root.Scheme, Authority: root.Authority, WorkDir: root.WorkDir, Options: root.Options},
	}
}

type remoteStorage struct {
	client pb.StorageServiceClient
	root   *pb.Root
}

func fileMessage(f FileInfo) *pb.FileInfo {
	return &pb.FileInfo{Path: f.Path, IsDir: f.IsDir, Size: f.Size, BlockSize: f.BlockSize, Version: f.Version, LocalPath: f.LocalPath}
}

func fileFrom(m *pb.FileInfo) FileInfo {
	return FileInfo{Path: m.GetPath(), IsDir: m.GetIsDir(), Size: m.GetSize(), BlockSize: m.GetBlockSize(), Version: m.GetVersion(), LocalPath: m.GetLocalPath()}
}

func (s remoteStorage) Stat(ctx context.Context, path string) (FileInfo, error) {
	response, err := s.client.Stat(ctx, &pb.StatRequest{Root: s.root, Path: path})
	return fileFrom(response.GetFile()), fault.FromStatus(err)
}

func (s remoteStorage) List(ctx context.Context, folder string) (files []FileInfo, err error) {
	response, err := s.client.List(ctx, &pb.ListRequest{Root: s.root, Folder: folder})
	for _, m := range response.GetFiles() {
		files = append(files, fileFrom(m))
	}
	return files, fault.FromStatus(err)
}

func (s remoteStorage) BlockLocations(ctx context.Context, file FileInfo) (blocks []Block, err error) {
	response, err := s.client.BlockLocations(ctx, &pb.BlockLocationsRequest{Root: s.root, File: fileMessage(file)})
	for _, m := range response.GetBlocks() {
		block := Block{Offset: m.Offset, Length: m.Length}
		for _, l := range m.Locations {
			block.Locations = append(block.Locations, Location{Host: l.Host, Rack: l.Rack})
		}
		blocks = append(blocks, block)
	}
	return blocks, fault.FromStatus(err)
}

func (s remoteStorage) Read(ctx context.Context, file FileInfo, offset, length int64) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancel(ctx)
	stream, err := s.client.Read(ctx, &pb.ReadRequest{Root: s.root, File: fileMessage(file), Offset: offset, Length: length})
	if err != nil {
		cancel()
		return nil, fault.FromStatus(err)
	}
	var size int64
	content := remoteContent{cancel: cancel, Reader: &transport.Reader{Recv: func() (transport.Message, error) {
		m, err := stream.Recv()
		size += int64(len(m.GetData()))
		switch ended := errors.Is(err, io.EOF); {
		case size > length, ended && size < length:
			return transport.Message{}, fmt.Errorf("the storage sent %d bytes of %s from offset %d, where %d were asked for", size, file.Path, offset, length)
		case ended:
			return transport.Message{End: new(pb.End)}, nil
		}
		return transport.Message{Data: m.GetData()}, fault.FromStatus(err)
	}}}
	// A file that is missing or changed is an error of the call itself.
	if err := content.Wait(); err != nil && !errors.Is(err, io.EOF) {
		cancel()
		return nil, err
	}
	return content, nil
}

type remoteContent struct {
	*transport.Reader
	cancel context.CancelFunc
}

func (c remoteContent) Close() error {
	c.cancel()
	return nil
}

func (s remoteStorage) Create(ctx context.Context, path string, content io.Reader, exclusive bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := s.client.Create(ctx)
	if err != nil {
		return fault.FromStatus(err)
	}
	var (
		size             int64
		readErr, sendErr error
	)
	_ = stream.Send(&pb.CreateRequest{Root: s.root, Path: path, Exclusive: exclusive}) // Recv tells why not
	asked, err := stream.Recv()
	switch {
	case errors.Is(err, io.EOF):
		return fmt.Errorf("the storage took none of %s", path)
	case err != nil:
		return fault.FromStatus(err)
	case asked.LocalPath != "":
		size, readErr = fillNamed(ctx, asked.LocalPath, content)
	default:
		size, readErr = transport.Copy(content, func(chunk []byte) error {
			sendErr = stream.Send(&pb.CreateRequest{Data: chunk})
			return sendErr
		})
	}
	if sendErr != nil {
		readErr = nil
	} else if readErr == nil {
		sendErr = stream.Send(&pb.CreateRequest{End: &pb.End{Count: size}})
	}
	// Without an End the storage discards the file, and has done so when it answers.
	_ = stream.CloseSend()
	if _, err = stream.Recv(); err == nil || errors.Is(err, io.EOF) && sendErr != nil {
		return fmt.Errorf("the storage took only part of %s", path)
	} else if errors.Is(err, io.EOF) {
		err = nil
	}
	return cmp.Or(readErr, fault.FromStatus(err))
}

func fillNamed(ctx context.Context, name string, content io.Reader) (size int64, err error) {
	f, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return 0, err
	}
	if err = FillFile(ctx, f, content); err == nil {
		size, err = f.Seek(0, io.SeekCurrent)
	}
	return size, cmp.Or(err, f.Close())
}

func (s remoteStorage) Rename(ctx context.Context, from, to string) error {
	_, err := s.client.Rename(ctx, &pb.RenameRequest{Root: s.root, FromPath: from, ToPath: to})
	return fault.FromStatus(err)
}

func (s remoteStorage) Exchange(ctx context.Context, a, b string) error {
	_, err := s.client.Exchange(ctx, &pb.ExchangeRequest{Root: s.root, A: a, B: b})
	return fault.FromStatus(err)
}

func (s remoteStorage) Delete(ctx context.Context, path string, recursive bool) error {
	_, err := s.client.Delete(ctx, &pb.DeleteRequest{Root: s.root, Path: path, Recursive: recursive})
	return fault.FromStatus(err)
}
