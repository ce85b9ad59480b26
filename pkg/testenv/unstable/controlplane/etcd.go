package controlplane

import (
	"context"
	"strconv"

	"k8s.io/client-go/rest"
)

// startEtcd starts an etcd that requires a client certificate on both of its ports. Every local user can
// reach the loopback address, and the peer port gives access to the data too.
func (c *ControlPlane) startEtcd(ctx context.Context) error {
	clientPort, err := c.reservePort(0)
	if err != nil {
		return err
	}
	peerPort, err := c.reservePort(0)
	if err != nil {
		return err
	}
	clientURL, peerURL := loopbackURL(clientPort), loopbackURL(peerPort)

	defaults := []string{
		"--data-dir=" + c.dir.join("etcd"),
		"--unsafe-no-fsync=" + strconv.FormatBool(c.dir.throwaway),
		"--listen-client-urls=" + clientURL,
		"--advertise-client-urls=" + clientURL,
		"--listen-peer-urls=" + peerURL,
		"--initial-advertise-peer-urls=" + peerURL,
		"--initial-cluster=default=" + peerURL,
		"--enable-grpc-gateway=false",
		// With a single member, short timeouts are safe, and let etcd elect itself sooner.
		"--heartbeat-interval=50",
		"--election-timeout=250",
	}
	if !c.dir.throwaway {
		// Progress notifications keep the watch caches of quiet resources up to date, as under kubeadm. A
		// cache also asks for one when a request needs it, so a throwaway cluster does without them, as
		// envtest does. That spares an idle cluster a third of its CPU time.
		defaults = append(defaults, "--watch-progress-notify-interval=5s")
	}
	for _, prefix := range []string{"--", "--peer-"} {
		defaults = append(defaults,
			prefix+"client-cert-auth=true",
			prefix+"trusted-ca-file="+c.pki.file("etcd-ca.crt"),
			prefix+"cert-file="+c.pki.file("etcd.crt"),
			prefix+"key-file="+c.pki.file("etcd.key"),
		)
	}
	c.EtcdConfig = &rest.Config{Host: clientURL, TLSClientConfig: rest.TLSClientConfig{
		CAFile:   c.pki.file("etcd-ca.crt"),
		CertFile: c.pki.file("etcd-client.crt"),
		KeyFile:  c.pki.file("etcd-client.key"),
	}}
	c.Etcd = &Process{name: "etcd", defaults: defaults, ready: httpProbe(c.EtcdConfig, "/readyz")}
	return c.launch(ctx, c.Etcd, c.opts.Etcd)
}
