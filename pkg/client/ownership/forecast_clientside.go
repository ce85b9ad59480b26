package ownership

import "github.com/truescale/truescale/pkg/client/scaling"

// Client-side tools ignore managedFields. They compare the next manifest with the previous one and with
// the live object, and patch the difference. So they overwrite a count whoever owns it, and they remove a
// count that the previous manifest had and the next one lacks.

// clientSideApply predicts "kubectl apply", whose previous manifest is in an annotation.
func (f *forecast) clientSideApply() {
	f.predictNull("kubectl apply", f.deployer.previous)
	previous := countIn(f.deployer.previous, f.Path)
	if next, overwrites := f.overwrites(previous); overwrites {
		f.predict(Overwrite, "the next kubectl apply would overwrite the count of %d with %d", f.Replicas, next)
	}
	if previous != scaling.Unknown {
		f.predictReset("kubectl apply")
	}
}

// clientSideHelm predicts an upgrade by Helm 3, whose previous manifest is in the record of the release.
func (f *forecast) clientSideHelm() {
	chart, guessed := f.deployer.previous, f.releaseErr != nil && f.Previous == nil
	if guessed && f.Manifest == nil && !f.deployer.owns(f.Ownership) {
		f.predict(Overwrite, "Helm upgrades it client-side, so a chart that sets the count would overwrite the count of %d", f.Replicas)
		return
	}
	// For a custom resource Helm does not look at the live object, and sends only what differs between the
	// two manifests.
	builtIn, previous := isBuiltIn(f.Object), countIn(chart, f.Path)
	if guessed && previous != scaling.Unknown && !f.deployer.owns(f.Ownership) && f.next != scaling.Unknown {
		// The live count is somebody else's, so the chart's is more likely the one that it still has.
		previous = f.next
	}
	if builtIn {
		f.predictNull("the next Helm upgrade", chart)
	}
	if next, overwrites := f.overwrites(previous); overwrites && (builtIn || next != previous) {
		f.predict(Overwrite, "the next Helm upgrade would overwrite the count of %d with %d", f.Replicas, next)
	}
	if previous != scaling.Unknown && (f.omitted || (f.staysAutoscaled() && (!guessed || f.Manifest != nil || f.Replicas != 1))) {
		f.predict(Reset, "%s", helmResets)
	}
}

// replace predicts an update with the whole manifest, which heeds no owner.
func (f *forecast) replace() {
	const deploy = "a replace, as by kubectl replace or an operator's update,"
	if next, overwrites := f.overwrites(scaling.Unknown); overwrites {
		f.predict(Overwrite, deploy+" would overwrite the count of %d with %d", f.Replicas, next)
	} else if f.omitted {
		f.predict(Reset, "the manifest has no count, so "+deploy+" would reset the count of %d whoever owns it", f.Replicas)
	} else if f.Manifest == nil && (f.Autoscaled || !f.deployer.owns(f.Ownership)) {
		f.predict(Overwrite, deploy+" that sets a count other than %d would overwrite it", f.Replicas)
	}
}

// predictNull is for a null in the next manifest, which is assumed to be the previous one if it is not
// known. In a patch null means "remove this field", so not even a handover keeps the count.
func (f *forecast) predictNull(deploy string, previous map[string]any) {
	next := previous
	if f.Manifest != nil {
		next = f.Manifest.Object
	}
	if null := nullIn(next, f.Path); null != nil {
		f.predict(Reset, "the manifest has %s with no value, so %s would reset the count of %d whoever owns it; delete that line",
			dotted(null), deploy, f.Replicas)
	}
}

// overwrites returns the count that the next deploy will have, which without a manifest is assumed to be
// the previous one. To change the count is an ordinary deploy, and no overwrite, unless somebody else has
// changed it since the previous deploy or an autoscaler is meant to.
func (f *forecast) overwrites(previous int32) (next int32, overwrites bool) {
	if next = f.next; f.Manifest == nil {
		next = previous
	}
	if previous == scaling.Unknown && len(f.Owners) == 1 && f.deployer.owns(f.Ownership) {
		previous = f.Replicas
	}
	return next, next != scaling.Unknown && next != f.Replicas && (previous != f.Replicas || f.staysAutoscaled())
}
