package main

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var parcels = schema.GroupVersionResource{Group: "demo.example.com", Version: "v1", Resource: "parcels"}

// parcel is the custom resource of crd.yaml.
type parcel struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec   parcelSpec   `json:"spec"`
	Status parcelStatus `json:"status"`
}

type parcelSpec struct {
	Grams   int    `json:"grams,omitempty"`
	Address string `json:"address,omitempty"`
}

type parcelStatus struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// A check is the job of one loop: one condition, worked out from the spec.
type check struct {
	component     string
	conditionType string
	judge         func(parcelSpec) (status metav1.ConditionStatus, reason, message string)
}

var checks = []check{
	{"weigher", "Weighed", func(spec parcelSpec) (metav1.ConditionStatus, string, string) {
		if spec.Grams == 0 {
			return metav1.ConditionFalse, "NoWeight", "spec.grams is not set"
		}
		return metav1.ConditionTrue, "Weighed", fmt.Sprintf("%d g", spec.Grams)
	}},
	{"router", "Routed", func(spec parcelSpec) (metav1.ConditionStatus, string, string) {
		if spec.Address == "" {
			return metav1.ConditionFalse, "NoAddress", "spec.address is not set"
		}
		return metav1.ConditionTrue, "Routed", "to " + spec.Address
	}},
}
