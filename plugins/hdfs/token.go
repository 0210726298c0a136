package hdfs

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// The states of Hadoop's RpcSaslProto, and the number of their field.
const (
	saslStateField = 2
	saslSuccess    = 0
	saslChallenge  = 3
)

// A tokenConn mends the library's login with a delegation token.
//
// A namenode ends that login with one reply, SUCCESS, which carries its proof of
// knowing the token. The library wants the proof in a CHALLENGE, answers that,
// and only then takes SUCCESS. So it is shown the reply twice, first as a
// challenge, and its answer is not sent.
type tokenConn struct {
	net.Conn
	writes  int
	replies bytes.Buffer
	doubled bool
}

func (c *tokenConn) Write(p []byte) (int, error) {
	const initiate = 3 // after the connection's header, and NEGOTIATE
	if c.writes++; c.writes == initiate+1 && c.doubled {
		return len(p), nil
	}
	n, err := c.Conn.Write(p)
	if err == nil && c.writes == initiate {
		err = c.takeReply()
	}
	return n, err
}

func (c *tokenConn) Read(p []byte) (int, error) {
	if c.replies.Len() > 0 {
		return c.replies.Read(p)
	}
	return c.Conn.Read(p)
}

// takeReply reads a packet: its length, then a header and perhaps a message, each after its own.
func (c *tokenConn) takeReply() error {
	const maxLength = 1 << 20
	var length uint32
	if err := binary.Read(c.Conn, binary.BigEndian, &length); err != nil {
		return err
	}
	if length > maxLength {
		return fmt.Errorf("a reply of %d bytes is not a namenode's", length)
	}
	packet := make([]byte, length)
	if _, err := io.ReadFull(c.Conn, packet); err != nil {
		return err
	}
	header, n := protowire.ConsumeBytes(packet)
	message, _ := protowire.ConsumeBytes(packet[max(n, 0):])
	sasl, err := newMessage("hadoop.common.RpcSaslProto")
	if err != nil {
		return err
	}
	if c.doubled = proto.Unmarshal(message, sasl.Interface()) == nil && (reply{sasl}).get("state").Enum() == saslSuccess; c.doubled {
		// Of a field that comes twice, the last counts.
		message = protowire.AppendVarint(protowire.AppendTag(slices.Clone(message), saslStateField, protowire.VarintType), saslChallenge)
		c.queue(protowire.AppendBytes(protowire.AppendBytes(nil, header), message))
	}
	c.queue(packet)
	return nil
}

func (c *tokenConn) queue(packet []byte) {
	c.replies.Write(binary.BigEndian.AppendUint32(nil, uint32(len(packet))))
	c.replies.Write(packet)
}
