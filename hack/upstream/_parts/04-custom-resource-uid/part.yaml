edit:
  staging/src/k8s.io/apiextensions-apiserver/pkg/registry/customresource/etcd.go:
  - name: the fields of an update of a Scale
    at: [type scaleUpdatedObjectInfo, field reqObjInfo]
    after: |
      resource schema.GroupResource
  - name: the start of an update of a Scale
    at: [func ScaleREST.Update, key reqObjInfo]
    after: |
      resource: r.store.DefaultQualifiedResource,
  - name: the place where the requested Scale has been read
    at: [func scaleUpdatedObjectInfo.UpdatedObject, assign updatedEntries]
    before: |+
      // A patch brings no preconditions of its own, so its UID can only be checked here.
      if scale.UID != "" && scale.UID != cr.GetUID() {
        subresource := schema.GroupResource{Group: i.resource.Group, Resource: i.resource.Resource + "/scale"}
        //nolint:staticcheck // The built-in kinds answer with the same words.
        return nil, apierrors.NewConflict(subresource, cr.GetName(), fmt.Errorf("Precondition failed: UID in precondition: %v, UID in object meta: %v", scale.UID, cr.GetUID()))
      }

