# The parts are written for the minor of go.mod. For another minor, these texts are replaced in our own lines.
"1.36":
  validation.ValidateScaleUpdate(ctx, scale.(*autoscaling.Scale), old.(*autoscaling.Scale), legacyscheme.Scheme, w.Subresource): validation.ValidateScale(scale.(*autoscaling.Scale))
  "\t\"k8s.io/kubernetes/pkg/api/legacyscheme\"\n": ""
  controller.Run(ctx, 1): controller.Run(ctx)
"1.38":
  structured-merge-diff/v6: structured-merge-diff/v7
  k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1: k8s.io/apiextensions-api/pkg/apis/apiextensions/v1
  apiextensionsv1.Convert_: apiextensionsv1conversion.Convert_
