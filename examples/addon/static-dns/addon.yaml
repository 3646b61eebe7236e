# A name server for a fixed set of records. Try it with
#
#   slipway serve --addon-dir examples/addon
#   aws eks create-addon --cluster-name demo --addon-name static-dns \
#       --configuration-values '{"records": {"db.example.test": "10.0.0.7"}}'
name: static-dns
type: networking
publisher: example
owner: community
namespace: static-dns
versions:
  - name: v1.1.0-eksbuild.1
    vars: {metricsService: false}
  # An update from this version removes the Service that the newer one no longer has.
  - name: v1.0.0-eksbuild.1
    default: true
    vars: {metricsService: true}
defaults:
  replicas: 1
  records: {}
