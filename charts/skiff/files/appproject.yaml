---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: appprojects.argoproj.io
    app.kubernetes.io/part-of: argocd
  name: appprojects.argoproj.io
spec:
  group: argoproj.io
  names:
    kind: AppProject
    plural: appprojects
    shortNames:
    - appproj
    - appprojs
    singular: appproject
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The limits of a group of Applications.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What the project's Applications may deploy, from where, where to, and when.
            properties:
              clusterResourceBlacklist:
                items:
                  properties:
                    group:
                      description: A glob. Empty means the core group.
                      type: string
                    kind:
                      description: A glob.
                      type: string
                    name:
                      description: A glob. Empty means any.
                      type: string
                  required:
                  - group
                  - kind
                  type: object
                type: array
              clusterResourceWhitelist:
                description: Permitted cluster-scoped kinds. Absent means none.
                items:
                  properties:
                    group:
                      description: A glob. Empty means the core group.
                      type: string
                    kind:
                      description: A glob.
                      type: string
                    name:
                      description: A glob. Empty means any.
                      type: string
                  required:
                  - group
                  - kind
                  type: object
                type: array
              description:
                type: string
              destinationServiceAccounts:
                description: The service accounts that syncs impersonate.
                items:
                  properties:
                    defaultServiceAccount:
                      description: "`name` or `namespace:name`."
                      type: string
                    namespace:
                      description: A glob.
                      type: string
                    server:
                      description: A glob.
                      type: string
                  required:
                  - defaultServiceAccount
                  - server
                  type: object
                type: array
              destinations:
                description: Globs of permitted clusters and namespaces. A leading ! forbids.
                items:
                  description: A cluster, by server or by name, and the namespace for objects that name none.
                  properties:
                    name:
                      type: string
                    namespace:
                      type: string
                    server:
                      type: string
                  type: object
                type: array
              namespaceResourceBlacklist:
                items:
                  properties:
                    group:
                      description: A glob. Empty means the core group.
                      type: string
                    kind:
                      description: A glob.
                      type: string
                  required:
                  - group
                  - kind
                  type: object
                type: array
              namespaceResourceWhitelist:
                description: Permitted namespaced kinds. Absent means all; an empty list means none.
                items:
                  properties:
                    group:
                      description: A glob. Empty means the core group.
                      type: string
                    kind:
                      description: A glob.
                      type: string
                  required:
                  - group
                  - kind
                  type: object
                type: array
              orphanedResources:
                description: Looks for objects in an app's namespace that no app manages.
                properties:
                  ignore:
                    items:
                      properties:
                        group:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                      type: object
                    type: array
                  warn:
                    description: Report them in a condition.
                    type: boolean
                type: object
              permitOnlyProjectScopedClusters:
                description: Permit only clusters whose Secret names this project.
                type: boolean
              roles:
                description: Access rules of Argo CD's API. They play no part in a sync.
                items:
                  properties:
                    description:
                      type: string
                    groups:
                      items:
                        type: string
                      type: array
                    jwtTokens:
                      items:
                        properties:
                          exp:
                            format: int64
                            type: integer
                          iat:
                            format: int64
                            type: integer
                          id:
                            type: string
                        required:
                        - iat
                        type: object
                      type: array
                    name:
                      type: string
                    policies:
                      items:
                        type: string
                      type: array
                  required:
                  - name
                  type: object
                type: array
              signatureKeys:
                description: Keys that must have signed the revision.
                items:
                  properties:
                    keyID:
                      type: string
                  required:
                  - keyID
                  type: object
                type: array
              sourceIntegrity:
                description: The signatures that sources must carry.
                properties:
                  git:
                    properties:
                      policies:
                        items:
                          properties:
                            gpg:
                              properties:
                                keys:
                                  items:
                                    type: string
                                  type: array
                                mode:
                                  description: none, head or strict.
                                  type: string
                              required:
                              - keys
                              - mode
                              type: object
                            repos:
                              items:
                                properties:
                                  url:
                                    description: A glob. A leading ! excludes.
                                    type: string
                                required:
                                - url
                                type: object
                              type: array
                          required:
                          - gpg
                          - repos
                          type: object
                        type: array
                    required:
                    - policies
                    type: object
                required:
                - git
                type: object
              sourceNamespaces:
                description: Other namespaces whose Applications may use this project.
                items:
                  type: string
                type: array
              sourceRepos:
                description: Globs of permitted repository URLs. A leading ! forbids.
                items:
                  type: string
                type: array
              syncWindows:
                items:
                  description: A recurring time in which syncs are allowed or denied.
                  properties:
                    andOperator:
                      description: All of the lists given must match, and not just one.
                      type: boolean
                    applications:
                      items:
                        type: string
                      type: array
                    clusters:
                      items:
                        type: string
                      type: array
                    description:
                      type: string
                    duration:
                      description: How long it lasts, such as `1h`.
                      type: string
                    kind:
                      description: allow or deny.
                      type: string
                    manualSync:
                      description: Manual syncs pass.
                      type: boolean
                    namespaces:
                      items:
                        type: string
                      type: array
                    schedule:
                      description: When it opens, as five cron fields.
                      type: string
                    syncOverrun:
                      description: A sync that has begun may finish.
                      type: boolean
                    timeZone:
                      description: The default is UTC.
                      type: string
                  type: object
                type: array
            type: object
          status:
            description: Written by Argo CD's API server.
            properties:
              jwtTokensByRole:
                additionalProperties:
                  properties:
                    items:
                      items:
                        properties:
                          exp:
                            format: int64
                            type: integer
                          iat:
                            format: int64
                            type: integer
                          id:
                            type: string
                        required:
                        - iat
                        type: object
                      type: array
                  type: object
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
