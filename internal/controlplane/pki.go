package controlplane

import (
	"errors"
	"os"
	"path/filepath"

	"k8s.io/client-go/util/keyutil"
)

const frontProxyUser = "front-proxy-client"

// pki is the folder of keys. Authorities and the service account key are kept, so that kubeconfigs and
// tokens survive a restart. Everything else is issued afresh at each start, and so is never stale.
type pki struct {
	dir     string
	cluster *authority
}

// renewPKI gives etcd and the front proxy authorities of their own. Each trusts whomever its
// authority signs, so a user of the cluster must not be able to get such a certificate.
func renewPKI(dir string) (*pki, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	p := &pki{dir: dir}
	cluster, clusterErr := openAuthority(p.file("ca"), "truescale")
	etcd, etcdErr := openAuthority(p.file("etcd-ca"), "truescale-etcd")
	proxy, proxyErr := openAuthority(p.file("front-proxy-ca"), "truescale-front-proxy")
	_, _, keyErr := keyutil.LoadOrGenerateKeyFile(p.file("service-accounts.key"))
	if err := errors.Join(clusterErr, etcdErr, proxyErr, keyErr); err != nil {
		return nil, err
	}
	p.cluster = cluster

	for name, issue := range map[string]func(name string) (keyPair, error){
		"serving":      cluster.server,
		"etcd":         etcd.server,
		"etcd-client":  func(name string) (keyPair, error) { return etcd.client(name) },
		frontProxyUser: func(name string) (keyPair, error) { return proxy.client(name) },
	} {
		pair, err := issue(name)
		if err != nil {
			return nil, err
		}
		if err := pair.write(p.file(name)); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *pki) file(name string) string {
	return filepath.Join(p.dir, name)
}
