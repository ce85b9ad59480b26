package compatibility

import (
	"crypto"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/truescale/truescale/test/integration/framework"
)

// reopened is a cluster on a copy of an archived folder.
type reopened struct {
	*cluster
	// keys are the files that the test put into the folder's pki, in place of those that the archive lacks.
	keys map[string][]byte
}

var sharedCluster struct {
	sync.Once
	*reopened
}

// oldest returns the cluster on the oldest folder, which the tests share.
func oldest(t *testing.T) *reopened {
	sharedCluster.Do(func() { sharedCluster.reopened = reopen(t, oldestArchive) })
	require.NotNil(t, sharedCluster.reopened, "%s did not open", oldestArchive)
	return sharedCluster.reopened
}

func reopen(t *testing.T, archive string) *reopened {
	dir, err := os.MkdirTemp("", "truescale-compatibility-")
	require.NoError(t, err)
	framework.AtExit(func() error { return os.RemoveAll(dir) })
	framework.Succeed(t, exec.Command("tar", "--no-same-owner", "-xzf", archive, "-C", dir))

	keys := newKeys(t)
	require.NoError(t, os.Mkdir(filepath.Join(dir, "pki"), 0o700))
	for name, content := range keys {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "pki", name), content, 0o600))
	}
	c, err := up(t, dir)
	require.NoError(t, err)
	// This also checks that "truescale up" exits with 0 on SIGTERM.
	framework.AtExit(c.stop)
	return &reopened{cluster: c, keys: keys}
}

// newKeys returns a certificate authority and a service account key, under their file names in format 1.
func newKeys(t *testing.T) map[string][]byte {
	caKey, caErr := keyutil.MakeEllipticPrivateKeyPEM()
	accountKey, accountErr := keyutil.MakeEllipticPrivateKeyPEM()
	signer, parseErr := keyutil.ParsePrivateKeyPEM(caKey)
	require.NoError(t, errors.Join(caErr, accountErr, parseErr))
	ca, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "truescale"}, signer.(crypto.Signer))
	require.NoError(t, err)
	caCert, err := cert.EncodeCertificates(ca)
	require.NoError(t, err)
	return map[string][]byte{"ca.crt": caCert, "ca.key": caKey, "service-accounts.key": accountKey}
}
