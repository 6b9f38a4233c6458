# Remove this file from Git to see the ConfigMap pruned.
apiVersion: v1
kind: ConfigMap
metadata:
  name: banner
data:
  text: Opening soon
