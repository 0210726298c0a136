package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"
	krb "github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/types"
)

// login puts credentials in the client's options. They are read anew for each
// connection, so that a long run picks up a renewed ticket or token.
func (c *cluster) login(client *hdfs.ClientOptions) (err error) {
	client.User = cmp.Or(c.options.User, os.Getenv("HADOOP_USER_NAME"))
	if client.User == "" {
		client.User = loginName()
	}
	if c.options.Keytab == "" {
		if client.Token, err = c.delegationToken(); err != nil || client.Token != nil {
			client.KerberosClient = nil
			return denied(err)
		}
		if client.KerberosClient == nil {
			return nil
		}
	}
	if client.KerberosServicePrincipleName == "" {
		client.KerberosClient = nil
		return denied(errors.New("a Kerberos login needs dfs.namenode.kerberos.principal in the Hadoop configuration: set HADOOP_CONF_DIR"))
	}
	client.KerberosClient, err = c.kerberos()
	return denied(err)
}

// denied keeps only the words of a failure to log in: that a keytab is missing
// must not pass for a missing file on HDFS.
func denied(err error) error {
	if err == nil {
		return nil
	}
	return condition{fs.ErrPermission, "log in to HDFS: " + err.Error()}
}

// delegationToken returns the token that was issued for this cluster, if any.
func (c *cluster) delegationToken() (*hdfs.Token, error) {
	for file := range strings.SplitSeq(os.Getenv("HADOOP_TOKEN_FILE_LOCATION"), ",") {
		if file = strings.TrimSpace(file); file == "" {
			continue
		}
		stored, err := hdfs.LoadCredentialsFile(file)
		if err != nil {
			return nil, fmt.Errorf("HADOOP_TOKEN_FILE_LOCATION: %w", err)
		}
		for _, token := range stored.Tokens {
			if token.Kind == hdfs.HDFSDelegationTokenKind && c.isService(token.Service) {
				return token, nil
			}
		}
	}
	return nil, nil
}

// isService reports whether a token's service is this cluster. Hadoop writes a
// name service, or else a namenode's address, by default as a number.
func (c *cluster) isService(service string) bool {
	return service == "ha-hdfs:"+c.authority || slices.ContainsFunc(c.namenodes, func(address string) bool {
		host, port, _ := net.SplitHostPort(address)
		aliases, _ := net.LookupHost(host)
		return slices.ContainsFunc(append(aliases, host), func(alias string) bool {
			return strings.EqualFold(net.JoinHostPort(alias, port), service)
		})
	})
}

func (c *cluster) kerberos() (*krb.Client, error) {
	realms, err := config.Load(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if _, harmless := errors.AsType[config.UnsupportedDirective](err); err != nil && !harmless {
		return nil, err
	}
	if c.options.Keytab != "" {
		return fromKeytab(c.options.Keytab, c.options.Principal, realms)
	}
	return fromTicketCache(realms)
}

func fromKeytab(file, principal string, realms *config.Config) (*krb.Client, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	keys := keytab.New()
	// The parser's error would quote the keys.
	if keys.Unmarshal(data) != nil || len(keys.Entries) == 0 {
		return nil, fmt.Errorf("%s is not a keytab, or holds no key", file)
	}
	name, realm, _ := strings.Cut(cmp.Or(principal, keys.Entries[0].Principal.String()), "@")
	client := krb.NewWithKeytab(name, cmp.Or(realm, realms.LibDefaults.DefaultRealm), keys, realms, krb.DisablePAFXFAST(true))
	if err := client.Login(); err != nil {
		return nil, fmt.Errorf("as %s with the keytab %s: %w", name, file, err)
	}
	return client, nil
}

func fromTicketCache(realms *config.Config) (_ *krb.Client, err error) {
	name := cmp.Or(os.Getenv("KRB5CCNAME"), fmt.Sprintf("/tmp/krb5cc_%d", os.Getuid()))
	file := strings.TrimPrefix(name, "FILE:")
	if kind, _, ok := strings.Cut(file, ":"); ok && !strings.Contains(kind, "/") {
		return nil, fmt.Errorf("a Kerberos ticket cache of the type %s cannot be read: set KRB5CCNAME=FILE:/some/file and run kinit", kind)
	}
	defer func() {
		if recover() != nil { // the parser does not check lengths
			err = fmt.Errorf("the Kerberos ticket cache %s is damaged: run kinit", file)
		}
	}()
	cache, err := credentials.LoadCCache(file)
	if err != nil {
		return nil, fmt.Errorf("no Kerberos ticket: run kinit, or give the option keytab (%w)", err)
	}
	ticket, ok := cache.GetEntry(types.PrincipalName{NameString: []string{"krbtgt", cache.GetClientRealm()}})
	if ok && time.Now().After(ticket.EndTime) {
		return nil, fmt.Errorf("the Kerberos ticket of %s in %s expired at %s: run kinit",
			cache.GetClientPrincipalName().PrincipalNameString(), file, ticket.EndTime.UTC().Format(time.RFC3339))
	}
	return krb.NewFromCCache(cache, realms, krb.DisablePAFXFAST(true))
}
