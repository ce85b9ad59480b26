package workload

import "maps"

// The built-in kinds.
var (
	// A paused Deployment makes no ReplicaSet.
	Deployment            = builtIn("deployment", "apps", "Deployment", document{"paused": true})
	ReplicaSet            = builtIn("replicaset", "apps", "ReplicaSet", nil)
	StatefulSet           = builtIn("statefulset", "apps", "StatefulSet", document{"serviceName": "none"})
	ReplicationController = builtIn("replicationcontroller", "", "ReplicationController", nil)
)

// BuiltIn returns the kinds that every cluster has.
func BuiltIn() []Kind {
	return []Kind{Deployment, ReplicaSet, StatefulSet, ReplicationController}
}

func builtIn(name, group, kind string, extra document) Kind {
	return Kind{
		Name:     name,
		Group:    group,
		Kind:     kind,
		Resource: name + "s",
		Versions: []Version{{Name: "v1", Count: scaleCount}},
		Default:  Replicas(1),
		Spec: func(image string) map[string]any {
			labels := document{KeyPrefix + "kind": name}
			spec := document{"selector": document{"matchLabels": labels}, "template": inertPod(labels, image)}
			if group == "" {
				spec["selector"] = labels
			}
			maps.Copy(spec, extra)
			return spec
		},
	}
}

// inertPod returns a pod template that cannot run. Each of three guards is
// enough alone, because a cluster may switch off or rewrite any one of them:
// admission refuses a pod whose service account does not exist, no scheduler
// looks at a gated pod, and no scheduler has this name.
func inertPod(labels document, image string) document {
	return document{
		"metadata": document{"labels": labels},
		"spec": document{
			"serviceAccountName": "none",
			"schedulingGates":    []document{{"name": "never"}},
			"schedulerName":      "none",
			"containers":         []document{{"name": "main", "image": image}},
		},
	}
}
