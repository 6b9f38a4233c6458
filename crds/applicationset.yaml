---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: applicationsets.argoproj.io
    app.kubernetes.io/part-of: argocd
  name: applicationsets.argoproj.io
spec:
  group: argoproj.io
  names:
    kind: ApplicationSet
    plural: applicationsets
    shortNames:
    - appset
    - appsets
    singular: applicationset
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Applications that are generated from a template.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which Applications to generate, and how to keep them.
            properties:
              applyNestedSelectors:
                description: "Not used: selectors always apply."
                type: boolean
              generators:
                description: "Where the parameters come from: list, git, clusters, matrix or merge."
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              goTemplate:
                description: Use Go templates in place of plain substitution.
                type: boolean
              goTemplateOptions:
                description: Options such as `missingkey=error`.
                items:
                  type: string
                type: array
              ignoreApplicationDifferences:
                description: Fields of the Applications whose live value may differ from the template's.
                items:
                  description: Fields that an update leaves alone.
                  properties:
                    jqPathExpressions:
                      items:
                        type: string
                      type: array
                    jsonPointers:
                      items:
                        type: string
                      type: array
                    name:
                      description: An Application. Empty means all.
                      type: string
                  type: object
                type: array
              preservedFields:
                description: Keys whose live value wins over the template.
                properties:
                  annotations:
                    items:
                      type: string
                    type: array
                  labels:
                    items:
                      type: string
                    type: array
                type: object
              strategy:
                description: Stored, but not acted on.
                properties:
                  deletionOrder:
                    type: string
                  rollingSync:
                    description: The order of a progressive sync.
                    properties:
                      steps:
                        items:
                          description: Applications that are synced together.
                          properties:
                            matchExpressions:
                              items:
                                description: A test of an Application's label.
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                type: object
                              type: array
                            maxUpdate:
                              description: >-
                                IntOrString is a type that can hold an int32 or a string.  When used in JSON or
                                YAML marshalling and unmarshalling, it produces or consumes the inner type. 
                                This allows you to have, for example, a JSON field that can accept a name or number.
                              x-kubernetes-int-or-string: true
                          type: object
                        type: array
                    type: object
                  type:
                    type: string
                type: object
              syncPolicy:
                description: What may happen to the Applications.
                properties:
                  applicationsSync:
                    description: sync (the default), create-only, create-update or create-delete.
                    type: string
                  preserveResourcesOnDeletion:
                    description: Leave an Application's objects in place when it is deleted.
                    type: boolean
                type: object
              template:
                description: An Application's metadata and spec, rendered once for each set of parameters.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              templatePatch:
                description: YAML that is rendered as one text, and merged into each Application.
                type: string
            required:
            - generators
            - template
            type: object
          status:
            description: Written by the controller.
            properties:
              applicationStatus:
                description: Not used.
                items:
                  description: Where an Application stands in a progressive sync.
                  properties:
                    application:
                      type: string
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    status:
                      type: string
                    step:
                      type: string
                    targetRevisions:
                      items:
                        type: string
                      type: array
                  type: object
                type: array
              conditions:
                items:
                  description: One aspect of how the set is doing.
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      type: string
                  required:
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              health:
                properties:
                  lastTransitionTime:
                    format: date-time
                    type: string
                  message:
                    type: string
                  status:
                    description: Healthy, Suspended, Progressing, Missing, Degraded or Unknown.
                    type: string
                type: object
              resources:
                description: The Applications that the set owns, by name.
                items:
                  properties:
                    generatedFields:
                      description: >-
                        JSON pointers to the fields that differ from one render to the next, and keep
                        their live values.
                      items:
                        type: string
                      type: array
                    group:
                      type: string
                    health:
                      properties:
                        lastTransitionTime:
                          format: date-time
                          type: string
                        message:
                          type: string
                        status:
                          description: Healthy, Suspended, Progressing, Missing, Degraded or Unknown.
                          type: string
                      type: object
                    hook:
                      type: boolean
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    requiresDeletionConfirmation:
                      description: It is deleted only after an approval.
                      type: boolean
                    requiresPruning:
                      description: The source no longer declares it.
                      type: boolean
                    status:
                      description: Absent for hooks.
                      type: string
                    syncWave:
                      format: int64
                      type: integer
                    version:
                      type: string
                  type: object
                type: array
              resourcesCount:
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
