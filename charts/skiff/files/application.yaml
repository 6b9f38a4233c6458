---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: applications.argoproj.io
    app.kubernetes.io/part-of: argocd
  name: applications.argoproj.io
spec:
  group: argoproj.io
  names:
    kind: Application
    plural: applications
    shortNames:
    - app
    - apps
    singular: application
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.sync.status
      name: Sync Status
      type: string
    - jsonPath: .status.health.status
      name: Health Status
      type: string
    - jsonPath: .status.sync.revision
      name: Revision
      priority: 10
      type: string
    - jsonPath: .spec.project
      name: Project
      priority: 10
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A set of manifests that is kept deployed.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          operation:
            description: A request for a sync. The controller removes it when the sync ends.
            properties:
              info:
                description: Notes about the request.
                items:
                  properties:
                    name:
                      type: string
                    value:
                      type: string
                  required:
                  - name
                  - value
                  type: object
                type: array
              initiatedBy:
                description: Who asked.
                properties:
                  automated:
                    description: The sync policy did.
                    type: boolean
                  username:
                    type: string
                type: object
              retry:
                description: How a failed sync is tried again.
                properties:
                  backoff:
                    description: Retry k waits duration × factor^(k-1), at most maxDuration.
                    properties:
                      duration:
                        description: Seconds, or a duration such as `1m30s`. The default is 5s.
                        type: string
                      factor:
                        description: The default is 2.
                        format: int64
                        type: integer
                      maxDuration:
                        description: The default is 3m.
                        type: string
                    type: object
                  limit:
                    description: How often. Negative means without end.
                    format: int64
                    type: integer
                  refresh:
                    description: Look for a newer revision before each retry.
                    type: boolean
                type: object
              sync:
                description: What to sync.
                properties:
                  autoHealAttemptsCount:
                    description: How many self-heals in a row this one makes.
                    format: int64
                    type: integer
                  dryRun:
                    description: Report what would happen and write nothing.
                    type: boolean
                  manifests:
                    description: Manifests to use in place of the source's.
                    items:
                      type: string
                    type: array
                  prune:
                    description: Delete objects that left the source.
                    type: boolean
                  resources:
                    description: Sync only these objects, with no hooks.
                    items:
                      properties:
                        group:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          description: Empty means any.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    type: array
                  revision:
                    description: Defaults to the source's targetRevision.
                    type: string
                  revisions:
                    items:
                      type: string
                    type: array
                  source:
                    description: Defaults to the spec's.
                    properties:
                      chart:
                        description: The chart's name, if repoURL is a chart repository.
                        type: string
                      directory:
                        description: Plain manifests.
                        properties:
                          exclude:
                            description: A glob of the files to leave out. It wins over include.
                            type: string
                          include:
                            description: A glob of the files to read.
                            type: string
                          jsonnet:
                            description: Inputs of Jsonnet files.
                            properties:
                              extVars:
                                description: External variables.
                                items:
                                  properties:
                                    code:
                                      description: The value is Jsonnet code and not a string.
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              libs:
                                description: Folders to import from, relative to the repository's root.
                                items:
                                  type: string
                                type: array
                              tlas:
                                description: Top-level arguments.
                                items:
                                  properties:
                                    code:
                                      description: The value is Jsonnet code and not a string.
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                            type: object
                          recurse:
                            description: Read subfolders too.
                            type: boolean
                        type: object
                      helm:
                        description: Options of `helm template`.
                        properties:
                          apiVersions:
                            description: Defaults to the cluster's APIs.
                            items:
                              type: string
                            type: array
                          fileParameters:
                            description: Single values that are read from files.
                            items:
                              properties:
                                name:
                                  type: string
                                path:
                                  type: string
                              type: object
                            type: array
                          ignoreMissingValueFiles:
                            type: boolean
                          kubeVersion:
                            description: Defaults to the cluster's version.
                            type: string
                          namespace:
                            description: Defaults to the destination's namespace.
                            type: string
                          parameters:
                            description: Single values, which win over all others.
                            items:
                              properties:
                                forceString:
                                  description: Never read the value as a number or boolean.
                                  type: boolean
                                name:
                                  type: string
                                value:
                                  type: string
                              type: object
                            type: array
                          passCredentials:
                            description: Send the repository's credentials to other hosts that it names.
                            type: boolean
                          releaseName:
                            description: Defaults to the Application's name.
                            type: string
                          skipCrds:
                            type: boolean
                          skipSchemaValidation:
                            type: boolean
                          skipTests:
                            type: boolean
                          valueFiles:
                            description: Files of values; later ones win.
                            items:
                              type: string
                            type: array
                          values:
                            description: Values as YAML text.
                            type: string
                          valuesObject:
                            description: Values as a map. It replaces values.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          version:
                            description: Helm's major version.
                            type: string
                        type: object
                      kustomize:
                        description: Edits made to the kustomization before it is built.
                        properties:
                          apiVersions:
                            description: For charts that Kustomize renders. Defaults to the cluster's APIs.
                            items:
                              type: string
                            type: array
                          commonAnnotations:
                            additionalProperties:
                              type: string
                            type: object
                          commonAnnotationsEnvsubst:
                            description: Expand build variables in commonAnnotations.
                            type: boolean
                          commonLabels:
                            additionalProperties:
                              type: string
                            type: object
                          components:
                            items:
                              type: string
                            type: array
                          forceCommonAnnotations:
                            type: boolean
                          forceCommonLabels:
                            type: boolean
                          ignoreMissingComponents:
                            type: boolean
                          images:
                            description: Overrides such as `old=new:tag`.
                            items:
                              type: string
                            type: array
                          kubeVersion:
                            description: For charts that Kustomize renders. Defaults to the cluster's version.
                            type: string
                          labelIncludeTemplates:
                            type: boolean
                          labelWithoutSelector:
                            type: boolean
                          namePrefix:
                            type: string
                          nameSuffix:
                            type: string
                          namespace:
                            type: string
                          patches:
                            items:
                              properties:
                                options:
                                  additionalProperties:
                                    type: boolean
                                  type: object
                                patch:
                                  type: string
                                path:
                                  type: string
                                target:
                                  description: The objects that a patch applies to.
                                  properties:
                                    annotationSelector:
                                      type: string
                                    group:
                                      type: string
                                    kind:
                                      type: string
                                    labelSelector:
                                      type: string
                                    name:
                                      type: string
                                    namespace:
                                      type: string
                                    version:
                                      type: string
                                  type: object
                              type: object
                            type: array
                          replicas:
                            items:
                              properties:
                                count:
                                  description: >-
                                    IntOrString is a type that can hold an int32 or a string.  When used in JSON or
                                    YAML marshalling and unmarshalling, it produces or consumes the inner type. 
                                    This allows you to have, for example, a JSON field that can accept a name or number.
                                  x-kubernetes-int-or-string: true
                                name:
                                  type: string
                              required:
                              - name
                              - count
                              type: object
                            type: array
                          version:
                            description: A Kustomize version that argocd-cm registers.
                            type: string
                        type: object
                      name:
                        description: A label for people.
                        type: string
                      path:
                        description: The folder within the repository.
                        type: string
                      plugin:
                        description: A config management plugin.
                        properties:
                          env:
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                          name:
                            description: Empty picks the plugin by discovery.
                            type: string
                          parameters:
                            items:
                              properties:
                                array:
                                  items:
                                    type: string
                                  type: array
                                map:
                                  additionalProperties:
                                    type: string
                                  type: object
                                name:
                                  type: string
                                string:
                                  type: string
                              type: object
                            type: array
                        type: object
                      ref:
                        description: Lets other sources read this one's files as `$name/path`.
                        type: string
                      repoURL:
                        description: The Git repository, chart repository or registry.
                        type: string
                      tagPrefix:
                        description: Only tags that start with this count as versions.
                        type: string
                      targetRevision:
                        description: A branch, tag, commit or version range. Empty means HEAD.
                        type: string
                    required:
                    - repoURL
                    type: object
                  sources:
                    items:
                      description: A folder in Git, a chart or an OCI image, and how to render it.
                      properties:
                        chart:
                          description: The chart's name, if repoURL is a chart repository.
                          type: string
                        directory:
                          description: Plain manifests.
                          properties:
                            exclude:
                              description: A glob of the files to leave out. It wins over include.
                              type: string
                            include:
                              description: A glob of the files to read.
                              type: string
                            jsonnet:
                              description: Inputs of Jsonnet files.
                              properties:
                                extVars:
                                  description: External variables.
                                  items:
                                    properties:
                                      code:
                                        description: The value is Jsonnet code and not a string.
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                libs:
                                  description: Folders to import from, relative to the repository's root.
                                  items:
                                    type: string
                                  type: array
                                tlas:
                                  description: Top-level arguments.
                                  items:
                                    properties:
                                      code:
                                        description: The value is Jsonnet code and not a string.
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                              type: object
                            recurse:
                              description: Read subfolders too.
                              type: boolean
                          type: object
                        helm:
                          description: Options of `helm template`.
                          properties:
                            apiVersions:
                              description: Defaults to the cluster's APIs.
                              items:
                                type: string
                              type: array
                            fileParameters:
                              description: Single values that are read from files.
                              items:
                                properties:
                                  name:
                                    type: string
                                  path:
                                    type: string
                                type: object
                              type: array
                            ignoreMissingValueFiles:
                              type: boolean
                            kubeVersion:
                              description: Defaults to the cluster's version.
                              type: string
                            namespace:
                              description: Defaults to the destination's namespace.
                              type: string
                            parameters:
                              description: Single values, which win over all others.
                              items:
                                properties:
                                  forceString:
                                    description: Never read the value as a number or boolean.
                                    type: boolean
                                  name:
                                    type: string
                                  value:
                                    type: string
                                type: object
                              type: array
                            passCredentials:
                              description: Send the repository's credentials to other hosts that it names.
                              type: boolean
                            releaseName:
                              description: Defaults to the Application's name.
                              type: string
                            skipCrds:
                              type: boolean
                            skipSchemaValidation:
                              type: boolean
                            skipTests:
                              type: boolean
                            valueFiles:
                              description: Files of values; later ones win.
                              items:
                                type: string
                              type: array
                            values:
                              description: Values as YAML text.
                              type: string
                            valuesObject:
                              description: Values as a map. It replaces values.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            version:
                              description: Helm's major version.
                              type: string
                          type: object
                        kustomize:
                          description: Edits made to the kustomization before it is built.
                          properties:
                            apiVersions:
                              description: For charts that Kustomize renders. Defaults to the cluster's APIs.
                              items:
                                type: string
                              type: array
                            commonAnnotations:
                              additionalProperties:
                                type: string
                              type: object
                            commonAnnotationsEnvsubst:
                              description: Expand build variables in commonAnnotations.
                              type: boolean
                            commonLabels:
                              additionalProperties:
                                type: string
                              type: object
                            components:
                              items:
                                type: string
                              type: array
                            forceCommonAnnotations:
                              type: boolean
                            forceCommonLabels:
                              type: boolean
                            ignoreMissingComponents:
                              type: boolean
                            images:
                              description: Overrides such as `old=new:tag`.
                              items:
                                type: string
                              type: array
                            kubeVersion:
                              description: For charts that Kustomize renders. Defaults to the cluster's version.
                              type: string
                            labelIncludeTemplates:
                              type: boolean
                            labelWithoutSelector:
                              type: boolean
                            namePrefix:
                              type: string
                            nameSuffix:
                              type: string
                            namespace:
                              type: string
                            patches:
                              items:
                                properties:
                                  options:
                                    additionalProperties:
                                      type: boolean
                                    type: object
                                  patch:
                                    type: string
                                  path:
                                    type: string
                                  target:
                                    description: The objects that a patch applies to.
                                    properties:
                                      annotationSelector:
                                        type: string
                                      group:
                                        type: string
                                      kind:
                                        type: string
                                      labelSelector:
                                        type: string
                                      name:
                                        type: string
                                      namespace:
                                        type: string
                                      version:
                                        type: string
                                    type: object
                                type: object
                              type: array
                            replicas:
                              items:
                                properties:
                                  count:
                                    description: >-
                                      IntOrString is a type that can hold an int32 or a string.  When used in JSON or
                                      YAML marshalling and unmarshalling, it produces or consumes the inner type. 
                                      This allows you to have, for example, a JSON field that can accept a name or number.
                                    x-kubernetes-int-or-string: true
                                  name:
                                    type: string
                                required:
                                - name
                                - count
                                type: object
                              type: array
                            version:
                              description: A Kustomize version that argocd-cm registers.
                              type: string
                          type: object
                        name:
                          description: A label for people.
                          type: string
                        path:
                          description: The folder within the repository.
                          type: string
                        plugin:
                          description: A config management plugin.
                          properties:
                            env:
                              items:
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              type: array
                            name:
                              description: Empty picks the plugin by discovery.
                              type: string
                            parameters:
                              items:
                                properties:
                                  array:
                                    items:
                                      type: string
                                    type: array
                                  map:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  name:
                                    type: string
                                  string:
                                    type: string
                                type: object
                              type: array
                          type: object
                        ref:
                          description: Lets other sources read this one's files as `$name/path`.
                          type: string
                        repoURL:
                          description: The Git repository, chart repository or registry.
                          type: string
                        tagPrefix:
                          description: Only tags that start with this count as versions.
                          type: string
                        targetRevision:
                          description: A branch, tag, commit or version range. Empty means HEAD.
                          type: string
                      required:
                      - repoURL
                      type: object
                    type: array
                  syncOptions:
                    description: The spec's options count only if they are copied here.
                    items:
                      type: string
                    type: array
                  syncStrategy:
                    description: With apply, no hooks run. The default is hook.
                    properties:
                      apply:
                        properties:
                          force:
                            description: Delete and recreate an object that cannot be changed in place.
                            type: boolean
                        type: object
                      hook:
                        properties:
                          force:
                            description: Delete and recreate an object that cannot be changed in place.
                            type: boolean
                        type: object
                    type: object
                type: object
            type: object
          spec:
            description: What to deploy, where to, and when.
            properties:
              destination:
                description: A cluster, by server or by name, and the namespace for objects that name none.
                properties:
                  name:
                    type: string
                  namespace:
                    type: string
                  server:
                    type: string
                type: object
              ignoreDifferences:
                description: Fields whose live value may differ from the source's.
                items:
                  properties:
                    group:
                      description: A glob. Empty means the core group.
                      type: string
                    jqPathExpressions:
                      items:
                        type: string
                      type: array
                    jsonPointers:
                      items:
                        type: string
                      type: array
                    kind:
                      description: A glob.
                      type: string
                    managedFieldsManagers:
                      description: Field managers whose edits are trusted.
                      items:
                        type: string
                      type: array
                    name:
                      description: Empty means any.
                      type: string
                    namespace:
                      description: Empty means any.
                      type: string
                  required:
                  - kind
                  type: object
                type: array
              info:
                description: Notes for people.
                items:
                  properties:
                    name:
                      type: string
                    value:
                      type: string
                  required:
                  - name
                  - value
                  type: object
                type: array
              project:
                description: The AppProject that says what this app may do. Empty means default.
                type: string
              revisionHistoryLimit:
                description: How many deployments status.history keeps. The default is 10.
                format: int64
                type: integer
              source:
                description: A folder in Git, a chart or an OCI image, and how to render it.
                properties:
                  chart:
                    description: The chart's name, if repoURL is a chart repository.
                    type: string
                  directory:
                    description: Plain manifests.
                    properties:
                      exclude:
                        description: A glob of the files to leave out. It wins over include.
                        type: string
                      include:
                        description: A glob of the files to read.
                        type: string
                      jsonnet:
                        description: Inputs of Jsonnet files.
                        properties:
                          extVars:
                            description: External variables.
                            items:
                              properties:
                                code:
                                  description: The value is Jsonnet code and not a string.
                                  type: boolean
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                          libs:
                            description: Folders to import from, relative to the repository's root.
                            items:
                              type: string
                            type: array
                          tlas:
                            description: Top-level arguments.
                            items:
                              properties:
                                code:
                                  description: The value is Jsonnet code and not a string.
                                  type: boolean
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                        type: object
                      recurse:
                        description: Read subfolders too.
                        type: boolean
                    type: object
                  helm:
                    description: Options of `helm template`.
                    properties:
                      apiVersions:
                        description: Defaults to the cluster's APIs.
                        items:
                          type: string
                        type: array
                      fileParameters:
                        description: Single values that are read from files.
                        items:
                          properties:
                            name:
                              type: string
                            path:
                              type: string
                          type: object
                        type: array
                      ignoreMissingValueFiles:
                        type: boolean
                      kubeVersion:
                        description: Defaults to the cluster's version.
                        type: string
                      namespace:
                        description: Defaults to the destination's namespace.
                        type: string
                      parameters:
                        description: Single values, which win over all others.
                        items:
                          properties:
                            forceString:
                              description: Never read the value as a number or boolean.
                              type: boolean
                            name:
                              type: string
                            value:
                              type: string
                          type: object
                        type: array
                      passCredentials:
                        description: Send the repository's credentials to other hosts that it names.
                        type: boolean
                      releaseName:
                        description: Defaults to the Application's name.
                        type: string
                      skipCrds:
                        type: boolean
                      skipSchemaValidation:
                        type: boolean
                      skipTests:
                        type: boolean
                      valueFiles:
                        description: Files of values; later ones win.
                        items:
                          type: string
                        type: array
                      values:
                        description: Values as YAML text.
                        type: string
                      valuesObject:
                        description: Values as a map. It replaces values.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      version:
                        description: Helm's major version.
                        type: string
                    type: object
                  kustomize:
                    description: Edits made to the kustomization before it is built.
                    properties:
                      apiVersions:
                        description: For charts that Kustomize renders. Defaults to the cluster's APIs.
                        items:
                          type: string
                        type: array
                      commonAnnotations:
                        additionalProperties:
                          type: string
                        type: object
                      commonAnnotationsEnvsubst:
                        description: Expand build variables in commonAnnotations.
                        type: boolean
                      commonLabels:
                        additionalProperties:
                          type: string
                        type: object
                      components:
                        items:
                          type: string
                        type: array
                      forceCommonAnnotations:
                        type: boolean
                      forceCommonLabels:
                        type: boolean
                      ignoreMissingComponents:
                        type: boolean
                      images:
                        description: Overrides such as `old=new:tag`.
                        items:
                          type: string
                        type: array
                      kubeVersion:
                        description: For charts that Kustomize renders. Defaults to the cluster's version.
                        type: string
                      labelIncludeTemplates:
                        type: boolean
                      labelWithoutSelector:
                        type: boolean
                      namePrefix:
                        type: string
                      nameSuffix:
                        type: string
                      namespace:
                        type: string
                      patches:
                        items:
                          properties:
                            options:
                              additionalProperties:
                                type: boolean
                              type: object
                            patch:
                              type: string
                            path:
                              type: string
                            target:
                              description: The objects that a patch applies to.
                              properties:
                                annotationSelector:
                                  type: string
                                group:
                                  type: string
                                kind:
                                  type: string
                                labelSelector:
                                  type: string
                                name:
                                  type: string
                                namespace:
                                  type: string
                                version:
                                  type: string
                              type: object
                          type: object
                        type: array
                      replicas:
                        items:
                          properties:
                            count:
                              description: >-
                                IntOrString is a type that can hold an int32 or a string.  When used in JSON or
                                YAML marshalling and unmarshalling, it produces or consumes the inner type. 
                                This allows you to have, for example, a JSON field that can accept a name or number.
                              x-kubernetes-int-or-string: true
                            name:
                              type: string
                          required:
                          - count
                          - name
                          type: object
                        type: array
                      version:
                        description: A Kustomize version that argocd-cm registers.
                        type: string
                    type: object
                  name:
                    description: A label for people.
                    type: string
                  path:
                    description: The folder within the repository.
                    type: string
                  plugin:
                    description: A config management plugin.
                    properties:
                      env:
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                          required:
                          - name
                          - value
                          type: object
                        type: array
                      name:
                        description: Empty picks the plugin by discovery.
                        type: string
                      parameters:
                        items:
                          properties:
                            array:
                              items:
                                type: string
                              type: array
                            map:
                              additionalProperties:
                                type: string
                              type: object
                            name:
                              type: string
                            string:
                              type: string
                          type: object
                        type: array
                    type: object
                  ref:
                    description: Lets other sources read this one's files as `$name/path`.
                    type: string
                  repoURL:
                    description: The Git repository, chart repository or registry.
                    type: string
                  tagPrefix:
                    description: Only tags that start with this count as versions.
                    type: string
                  targetRevision:
                    description: A branch, tag, commit or version range. Empty means HEAD.
                    type: string
                required:
                - repoURL
                type: object
              sourceHydrator:
                description: Argo CD's rendering into a branch. Skiff stores it and does not act on it.
                properties:
                  drySource:
                    properties:
                      directory:
                        description: Plain manifests.
                        properties:
                          exclude:
                            description: A glob of the files to leave out. It wins over include.
                            type: string
                          include:
                            description: A glob of the files to read.
                            type: string
                          jsonnet:
                            description: Inputs of Jsonnet files.
                            properties:
                              extVars:
                                description: External variables.
                                items:
                                  properties:
                                    code:
                                      description: The value is Jsonnet code and not a string.
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              libs:
                                description: Folders to import from, relative to the repository's root.
                                items:
                                  type: string
                                type: array
                              tlas:
                                description: Top-level arguments.
                                items:
                                  properties:
                                    code:
                                      description: The value is Jsonnet code and not a string.
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                            type: object
                          recurse:
                            description: Read subfolders too.
                            type: boolean
                        type: object
                      helm:
                        description: Options of `helm template`.
                        properties:
                          apiVersions:
                            description: Defaults to the cluster's APIs.
                            items:
                              type: string
                            type: array
                          fileParameters:
                            description: Single values that are read from files.
                            items:
                              properties:
                                name:
                                  type: string
                                path:
                                  type: string
                              type: object
                            type: array
                          ignoreMissingValueFiles:
                            type: boolean
                          kubeVersion:
                            description: Defaults to the cluster's version.
                            type: string
                          namespace:
                            description: Defaults to the destination's namespace.
                            type: string
                          parameters:
                            description: Single values, which win over all others.
                            items:
                              properties:
                                forceString:
                                  description: Never read the value as a number or boolean.
                                  type: boolean
                                name:
                                  type: string
                                value:
                                  type: string
                              type: object
                            type: array
                          passCredentials:
                            description: Send the repository's credentials to other hosts that it names.
                            type: boolean
                          releaseName:
                            description: Defaults to the Application's name.
                            type: string
                          skipCrds:
                            type: boolean
                          skipSchemaValidation:
                            type: boolean
                          skipTests:
                            type: boolean
                          valueFiles:
                            description: Files of values; later ones win.
                            items:
                              type: string
                            type: array
                          values:
                            description: Values as YAML text.
                            type: string
                          valuesObject:
                            description: Values as a map. It replaces values.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          version:
                            description: Helm's major version.
                            type: string
                        type: object
                      kustomize:
                        description: Edits made to the kustomization before it is built.
                        properties:
                          apiVersions:
                            description: For charts that Kustomize renders. Defaults to the cluster's APIs.
                            items:
                              type: string
                            type: array
                          commonAnnotations:
                            additionalProperties:
                              type: string
                            type: object
                          commonAnnotationsEnvsubst:
                            description: Expand build variables in commonAnnotations.
                            type: boolean
                          commonLabels:
                            additionalProperties:
                              type: string
                            type: object
                          components:
                            items:
                              type: string
                            type: array
                          forceCommonAnnotations:
                            type: boolean
                          forceCommonLabels:
                            type: boolean
                          ignoreMissingComponents:
                            type: boolean
                          images:
                            description: Overrides such as `old=new:tag`.
                            items:
                              type: string
                            type: array
                          kubeVersion:
                            description: For charts that Kustomize renders. Defaults to the cluster's version.
                            type: string
                          labelIncludeTemplates:
                            type: boolean
                          labelWithoutSelector:
                            type: boolean
                          namePrefix:
                            type: string
                          nameSuffix:
                            type: string
                          namespace:
                            type: string
                          patches:
                            items:
                              properties:
                                options:
                                  additionalProperties:
                                    type: boolean
                                  type: object
                                patch:
                                  type: string
                                path:
                                  type: string
                                target:
                                  description: The objects that a patch applies to.
                                  properties:
                                    annotationSelector:
                                      type: string
                                    group:
                                      type: string
                                    kind:
                                      type: string
                                    labelSelector:
                                      type: string
                                    name:
                                      type: string
                                    namespace:
                                      type: string
                                    version:
                                      type: string
                                  type: object
                              type: object
                            type: array
                          replicas:
                            items:
                              properties:
                                count:
                                  description: >-
                                    IntOrString is a type that can hold an int32 or a string.  When used in JSON or
                                    YAML marshalling and unmarshalling, it produces or consumes the inner type. 
                                    This allows you to have, for example, a JSON field that can accept a name or number.
                                  x-kubernetes-int-or-string: true
                                name:
                                  type: string
                              required:
                              - count
                              - name
                              type: object
                            type: array
                          version:
                            description: A Kustomize version that argocd-cm registers.
                            type: string
                        type: object
                      path:
                        type: string
                      plugin:
                        description: A config management plugin.
                        properties:
                          env:
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                          name:
                            description: Empty picks the plugin by discovery.
                            type: string
                          parameters:
                            items:
                              properties:
                                array:
                                  items:
                                    type: string
                                  type: array
                                map:
                                  additionalProperties:
                                    type: string
                                  type: object
                                name:
                                  type: string
                                string:
                                  type: string
                              type: object
                            type: array
                        type: object
                      repoURL:
                        type: string
                      targetRevision:
                        type: string
                    required:
                    - path
                    - repoURL
                    - targetRevision
                    type: object
                  hydrateTo:
                    properties:
                      targetBranch:
                        type: string
                    required:
                    - targetBranch
                    type: object
                  syncSource:
                    properties:
                      path:
                        type: string
                      repoURL:
                        type: string
                      targetBranch:
                        type: string
                    required:
                    - path
                    - targetBranch
                    type: object
                required:
                - drySource
                - syncSource
                type: object
              sources:
                description: Several sources, whose manifests are joined. It replaces source.
                items:
                  description: A folder in Git, a chart or an OCI image, and how to render it.
                  properties:
                    chart:
                      description: The chart's name, if repoURL is a chart repository.
                      type: string
                    directory:
                      description: Plain manifests.
                      properties:
                        exclude:
                          description: A glob of the files to leave out. It wins over include.
                          type: string
                        include:
                          description: A glob of the files to read.
                          type: string
                        jsonnet:
                          description: Inputs of Jsonnet files.
                          properties:
                            extVars:
                              description: External variables.
                              items:
                                properties:
                                  code:
                                    description: The value is Jsonnet code and not a string.
                                    type: boolean
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              type: array
                            libs:
                              description: Folders to import from, relative to the repository's root.
                              items:
                                type: string
                              type: array
                            tlas:
                              description: Top-level arguments.
                              items:
                                properties:
                                  code:
                                    description: The value is Jsonnet code and not a string.
                                    type: boolean
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              type: array
                          type: object
                        recurse:
                          description: Read subfolders too.
                          type: boolean
                      type: object
                    helm:
                      description: Options of `helm template`.
                      properties:
                        apiVersions:
                          description: Defaults to the cluster's APIs.
                          items:
                            type: string
                          type: array
                        fileParameters:
                          description: Single values that are read from files.
                          items:
                            properties:
                              name:
                                type: string
                              path:
                                type: string
                            type: object
                          type: array
                        ignoreMissingValueFiles:
                          type: boolean
                        kubeVersion:
                          description: Defaults to the cluster's version.
                          type: string
                        namespace:
                          description: Defaults to the destination's namespace.
                          type: string
                        parameters:
                          description: Single values, which win over all others.
                          items:
                            properties:
                              forceString:
                                description: Never read the value as a number or boolean.
                                type: boolean
                              name:
                                type: string
                              value:
                                type: string
                            type: object
                          type: array
                        passCredentials:
                          description: Send the repository's credentials to other hosts that it names.
                          type: boolean
                        releaseName:
                          description: Defaults to the Application's name.
                          type: string
                        skipCrds:
                          type: boolean
                        skipSchemaValidation:
                          type: boolean
                        skipTests:
                          type: boolean
                        valueFiles:
                          description: Files of values; later ones win.
                          items:
                            type: string
                          type: array
                        values:
                          description: Values as YAML text.
                          type: string
                        valuesObject:
                          description: Values as a map. It replaces values.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        version:
                          description: Helm's major version.
                          type: string
                      type: object
                    kustomize:
                      description: Edits made to the kustomization before it is built.
                      properties:
                        apiVersions:
                          description: For charts that Kustomize renders. Defaults to the cluster's APIs.
                          items:
                            type: string
                          type: array
                        commonAnnotations:
                          additionalProperties:
                            type: string
                          type: object
                        commonAnnotationsEnvsubst:
                          description: Expand build variables in commonAnnotations.
                          type: boolean
                        commonLabels:
                          additionalProperties:
                            type: string
                          type: object
                        components:
                          items:
                            type: string
                          type: array
                        forceCommonAnnotations:
                          type: boolean
                        forceCommonLabels:
                          type: boolean
                        ignoreMissingComponents:
                          type: boolean
                        images:
                          description: Overrides such as `old=new:tag`.
                          items:
                            type: string
                          type: array
                        kubeVersion:
                          description: For charts that Kustomize renders. Defaults to the cluster's version.
                          type: string
                        labelIncludeTemplates:
                          type: boolean
                        labelWithoutSelector:
                          type: boolean
                        namePrefix:
                          type: string
                        nameSuffix:
                          type: string
                        namespace:
                          type: string
                        patches:
                          items:
                            properties:
                              options:
                                additionalProperties:
                                  type: boolean
                                type: object
                              patch:
                                type: string
                              path:
                                type: string
                              target:
                                description: The objects that a patch applies to.
                                properties:
                                  annotationSelector:
                                    type: string
                                  group:
                                    type: string
                                  kind:
                                    type: string
                                  labelSelector:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    type: string
                                  version:
                                    type: string
                                type: object
                            type: object
                          type: array
                        replicas:
                          items:
                            properties:
                              count:
                                description: >-
                                  IntOrString is a type that can hold an int32 or a string.  When used in JSON or
                                  YAML marshalling and unmarshalling, it produces or consumes the inner type. 
                                  This allows you to have, for example, a JSON field that can accept a name or number.
                                x-kubernetes-int-or-string: true
                              name:
                                type: string
                            required:
                            - count
                            - name
                            type: object
                          type: array
                        version:
                          description: A Kustomize version that argocd-cm registers.
                          type: string
                      type: object
                    name:
                      description: A label for people.
                      type: string
                    path:
                      description: The folder within the repository.
                      type: string
                    plugin:
                      description: A config management plugin.
                      properties:
                        env:
                          items:
                            properties:
                              name:
                                type: string
                              value:
                                type: string
                            required:
                            - name
                            - value
                            type: object
                          type: array
                        name:
                          description: Empty picks the plugin by discovery.
                          type: string
                        parameters:
                          items:
                            properties:
                              array:
                                items:
                                  type: string
                                type: array
                              map:
                                additionalProperties:
                                  type: string
                                type: object
                              name:
                                type: string
                              string:
                                type: string
                            type: object
                          type: array
                      type: object
                    ref:
                      description: Lets other sources read this one's files as `$name/path`.
                      type: string
                    repoURL:
                      description: The Git repository, chart repository or registry.
                      type: string
                    tagPrefix:
                      description: Only tags that start with this count as versions.
                      type: string
                    targetRevision:
                      description: A branch, tag, commit or version range. Empty means HEAD.
                      type: string
                  required:
                  - repoURL
                  type: object
                type: array
              syncPolicy:
                description: When and how the app is synced.
                properties:
                  automated:
                    description: Sync without being asked.
                    properties:
                      allowEmpty:
                        description: Let a sync prune all of the app.
                        type: boolean
                      enabled:
                        description: Set to false to pause. Absent means true.
                        type: boolean
                      prune:
                        description: Delete objects that left the source.
                        type: boolean
                      selfHeal:
                        description: Undo changes made in the cluster.
                        type: boolean
                    type: object
                  managedNamespaceMetadata:
                    description: Labels and annotations for the namespace that `CreateNamespace=true` makes.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  retry:
                    description: How a failed sync is tried again.
                    properties:
                      backoff:
                        description: Retry k waits duration × factor^(k-1), at most maxDuration.
                        properties:
                          duration:
                            description: Seconds, or a duration such as `1m30s`. The default is 5s.
                            type: string
                          factor:
                            description: The default is 2.
                            format: int64
                            type: integer
                          maxDuration:
                            description: The default is 3m.
                            type: string
                        type: object
                      limit:
                        description: How often. Negative means without end.
                        format: int64
                        type: integer
                      refresh:
                        description: Look for a newer revision before each retry.
                        type: boolean
                    type: object
                  syncOptions:
                    description: Options such as `CreateNamespace=true`.
                    items:
                      type: string
                    type: array
                type: object
            required:
            - destination
            - project
            type: object
          status:
            description: Written by the controller.
            properties:
              conditions:
                description: What is wrong, or needs attention.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    type:
                      description: Ends in Error or Warning.
                      type: string
                  required:
                  - type
                  - message
                  type: object
                type: array
              controllerNamespace:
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
              history:
                description: Successful full syncs, oldest first.
                items:
                  properties:
                    deployStartedAt:
                      format: date-time
                      type: string
                    deployedAt:
                      format: date-time
                      type: string
                    id:
                      format: int64
                      type: integer
                    initiatedBy:
                      description: Who asked.
                      properties:
                        automated:
                          description: The sync policy did.
                          type: boolean
                        username:
                          type: string
                      type: object
                    revision:
                      type: string
                    revisions:
                      items:
                        type: string
                      type: array
                    source:
                      description: A folder in Git, a chart or an OCI image, and how to render it.
                      properties:
                        chart:
                          description: The chart's name, if repoURL is a chart repository.
                          type: string
                        directory:
                          description: Plain manifests.
                          properties:
                            exclude:
                              description: A glob of the files to leave out. It wins over include.
                              type: string
                            include:
                              description: A glob of the files to read.
                              type: string
                            jsonnet:
                              description: Inputs of Jsonnet files.
                              properties:
                                extVars:
                                  description: External variables.
                                  items:
                                    properties:
                                      code:
                                        description: The value is Jsonnet code and not a string.
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                libs:
                                  description: Folders to import from, relative to the repository's root.
                                  items:
                                    type: string
                                  type: array
                                tlas:
                                  description: Top-level arguments.
                                  items:
                                    properties:
                                      code:
                                        description: The value is Jsonnet code and not a string.
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                              type: object
                            recurse:
                              description: Read subfolders too.
                              type: boolean
                          type: object
                        helm:
                          description: Options of `helm template`.
                          properties:
                            apiVersions:
                              description: Defaults to the cluster's APIs.
                              items:
                                type: string
                              type: array
                            fileParameters:
                              description: Single values that are read from files.
                              items:
                                properties:
                                  name:
                                    type: string
                                  path:
                                    type: string
                                type: object
                              type: array
                            ignoreMissingValueFiles:
                              type: boolean
                            kubeVersion:
                              description: Defaults to the cluster's version.
                              type: string
                            namespace:
                              description: Defaults to the destination's namespace.
                              type: string
                            parameters:
                              description: Single values, which win over all others.
                              items:
                                properties:
                                  forceString:
                                    description: Never read the value as a number or boolean.
                                    type: boolean
                                  name:
                                    type: string
                                  value:
                                    type: string
                                type: object
                              type: array
                            passCredentials:
                              description: Send the repository's credentials to other hosts that it names.
                              type: boolean
                            releaseName:
                              description: Defaults to the Application's name.
                              type: string
                            skipCrds:
                              type: boolean
                            skipSchemaValidation:
                              type: boolean
                            skipTests:
                              type: boolean
                            valueFiles:
                              description: Files of values; later ones win.
                              items:
                                type: string
                              type: array
                            values:
                              description: Values as YAML text.
                              type: string
                            valuesObject:
                              description: Values as a map. It replaces values.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            version:
                              description: Helm's major version.
                              type: string
                          type: object
                        kustomize:
                          description: Edits made to the kustomization before it is built.
                          properties:
                            apiVersions:
                              description: For charts that Kustomize renders. Defaults to the cluster's APIs.
                              items:
                                type: string
                              type: array
                            commonAnnotations:
                              additionalProperties:
                                type: string
                              type: object
                            commonAnnotationsEnvsubst:
                              description: Expand build variables in commonAnnotations.
                              type: boolean
                            commonLabels:
                              additionalProperties:
                                type: string
                              type: object
                            components:
                              items:
                                type: string
                              type: array
                            forceCommonAnnotations:
                              type: boolean
                            forceCommonLabels:
                              type: boolean
                            ignoreMissingComponents:
                              type: boolean
                            images:
                              description: Overrides such as `old=new:tag`.
                              items:
                                type: string
                              type: array
                            kubeVersion:
                              description: For charts that Kustomize renders. Defaults to the cluster's version.
                              type: string
                            labelIncludeTemplates:
                              type: boolean
                            labelWithoutSelector:
                              type: boolean
                            namePrefix:
                              type: string
                            nameSuffix:
                              type: string
                            namespace:
                              type: string
                            patches:
                              items:
                                properties:
                                  options:
                                    additionalProperties:
                                      type: boolean
                                    type: object
                                  patch:
                                    type: string
                                  path:
                                    type: string
                                  target:
                                    description: The objects that a patch applies to.
                                    properties:
                                      annotationSelector:
                                        type: string
                                      group:
                                        type: string
                                      kind:
                                        type: string
                                      labelSelector:
                                        type: string
                                      name:
                                        type: string
                                      namespace:
                                        type: string
                                      version:
                                        type: string
                                    type: object
                                type: object
                              type: array
                            replicas:
                              items:
                                properties:
                                  count:
                                    description: >-
                                      IntOrString is a type that can hold an int32 or a string.  When used in JSON or
                                      YAML marshalling and unmarshalling, it produces or consumes the inner type. 
                                      This allows you to have, for example, a JSON field that can accept a name or number.
                                    x-kubernetes-int-or-string: true
                                  name:
                                    type: string
                                required:
                                - name
                                - count
                                type: object
                              type: array
                            version:
                              description: A Kustomize version that argocd-cm registers.
                              type: string
                          type: object
                        name:
                          description: A label for people.
                          type: string
                        path:
                          description: The folder within the repository.
                          type: string
                        plugin:
                          description: A config management plugin.
                          properties:
                            env:
                              items:
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              type: array
                            name:
                              description: Empty picks the plugin by discovery.
                              type: string
                            parameters:
                              items:
                                properties:
                                  array:
                                    items:
                                      type: string
                                    type: array
                                  map:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  name:
                                    type: string
                                  string:
                                    type: string
                                type: object
                              type: array
                          type: object
                        ref:
                          description: Lets other sources read this one's files as `$name/path`.
                          type: string
                        repoURL:
                          description: The Git repository, chart repository or registry.
                          type: string
                        tagPrefix:
                          description: Only tags that start with this count as versions.
                          type: string
                        targetRevision:
                          description: A branch, tag, commit or version range. Empty means HEAD.
                          type: string
                      required:
                      - repoURL
                      type: object
                    sources:
                      items:
                        description: A folder in Git, a chart or an OCI image, and how to render it.
                        properties:
                          chart:
                            description: The chart's name, if repoURL is a chart repository.
                            type: string
                          directory:
                            description: Plain manifests.
                            properties:
                              exclude:
                                description: A glob of the files to leave out. It wins over include.
                                type: string
                              include:
                                description: A glob of the files to read.
                                type: string
                              jsonnet:
                                description: Inputs of Jsonnet files.
                                properties:
                                  extVars:
                                    description: External variables.
                                    items:
                                      properties:
                                        code:
                                          description: The value is Jsonnet code and not a string.
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  libs:
                                    description: Folders to import from, relative to the repository's root.
                                    items:
                                      type: string
                                    type: array
                                  tlas:
                                    description: Top-level arguments.
                                    items:
                                      properties:
                                        code:
                                          description: The value is Jsonnet code and not a string.
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                type: object
                              recurse:
                                description: Read subfolders too.
                                type: boolean
                            type: object
                          helm:
                            description: Options of `helm template`.
                            properties:
                              apiVersions:
                                description: Defaults to the cluster's APIs.
                                items:
                                  type: string
                                type: array
                              fileParameters:
                                description: Single values that are read from files.
                                items:
                                  properties:
                                    name:
                                      type: string
                                    path:
                                      type: string
                                  type: object
                                type: array
                              ignoreMissingValueFiles:
                                type: boolean
                              kubeVersion:
                                description: Defaults to the cluster's version.
                                type: string
                              namespace:
                                description: Defaults to the destination's namespace.
                                type: string
                              parameters:
                                description: Single values, which win over all others.
                                items:
                                  properties:
                                    forceString:
                                      description: Never read the value as a number or boolean.
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  type: object
                                type: array
                              passCredentials:
                                description: Send the repository's credentials to other hosts that it names.
                                type: boolean
                              releaseName:
                                description: Defaults to the Application's name.
                                type: string
                              skipCrds:
                                type: boolean
                              skipSchemaValidation:
                                type: boolean
                              skipTests:
                                type: boolean
                              valueFiles:
                                description: Files of values; later ones win.
                                items:
                                  type: string
                                type: array
                              values:
                                description: Values as YAML text.
                                type: string
                              valuesObject:
                                description: Values as a map. It replaces values.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              version:
                                description: Helm's major version.
                                type: string
                            type: object
                          kustomize:
                            description: Edits made to the kustomization before it is built.
                            properties:
                              apiVersions:
                                description: For charts that Kustomize renders. Defaults to the cluster's APIs.
                                items:
                                  type: string
                                type: array
                              commonAnnotations:
                                additionalProperties:
                                  type: string
                                type: object
                              commonAnnotationsEnvsubst:
                                description: Expand build variables in commonAnnotations.
                                type: boolean
                              commonLabels:
                                additionalProperties:
                                  type: string
                                type: object
                              components:
                                items:
                                  type: string
                                type: array
                              forceCommonAnnotations:
                                type: boolean
                              forceCommonLabels:
                                type: boolean
                              ignoreMissingComponents:
                                type: boolean
                              images:
                                description: Overrides such as `old=new:tag`.
                                items:
                                  type: string
                                type: array
                              kubeVersion:
                                description: For charts that Kustomize renders. Defaults to the cluster's version.
                                type: string
                              labelIncludeTemplates:
                                type: boolean
                              labelWithoutSelector:
                                type: boolean
                              namePrefix:
                                type: string
                              nameSuffix:
                                type: string
                              namespace:
                                type: string
                              patches:
                                items:
                                  properties:
                                    options:
                                      additionalProperties:
                                        type: boolean
                                      type: object
                                    patch:
                                      type: string
                                    path:
                                      type: string
                                    target:
                                      description: The objects that a patch applies to.
                                      properties:
                                        annotationSelector:
                                          type: string
                                        group:
                                          type: string
                                        kind:
                                          type: string
                                        labelSelector:
                                          type: string
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                        version:
                                          type: string
                                      type: object
                                  type: object
                                type: array
                              replicas:
                                items:
                                  properties:
                                    count:
                                      description: >-
                                        IntOrString is a type that can hold an int32 or a string.  When used in JSON or
                                        YAML marshalling and unmarshalling, it produces or consumes the inner type. 
                                        This allows you to have, for example, a JSON field that can accept a name or number.
                                      x-kubernetes-int-or-string: true
                                    name:
                                      type: string
                                  required:
                                  - name
                                  - count
                                  type: object
                                type: array
                              version:
                                description: A Kustomize version that argocd-cm registers.
                                type: string
                            type: object
                          name:
                            description: A label for people.
                            type: string
                          path:
                            description: The folder within the repository.
                            type: string
                          plugin:
                            description: A config management plugin.
                            properties:
                              env:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              name:
                                description: Empty picks the plugin by discovery.
                                type: string
                              parameters:
                                items:
                                  properties:
                                    array:
                                      items:
                                        type: string
                                      type: array
                                    map:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    name:
                                      type: string
                                    string:
                                      type: string
                                  type: object
                                type: array
                            type: object
                          ref:
                            description: Lets other sources read this one's files as `$name/path`.
                            type: string
                          repoURL:
                            description: The Git repository, chart repository or registry.
                            type: string
                          tagPrefix:
                            description: Only tags that start with this count as versions.
                            type: string
                          targetRevision:
                            description: A branch, tag, commit or version range. Empty means HEAD.
                            type: string
                        required:
                        - repoURL
                        type: object
                      type: array
                  required:
                  - id
                  - deployedAt
                  type: object
                type: array
              observedAt:
                description: Not used.
                format: date-time
                type: string
              operationState:
                description: The running or last operation. Set phase to Terminating to stop it.
                properties:
                  finishedAt:
                    description: While the phase is Running, this is when the last attempt failed.
                    format: date-time
                    type: string
                  message:
                    type: string
                  operation:
                    description: A request for a sync. The controller removes it when the sync ends.
                    properties:
                      info:
                        description: Notes about the request.
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                          required:
                          - name
                          - value
                          type: object
                        type: array
                      initiatedBy:
                        description: Who asked.
                        properties:
                          automated:
                            description: The sync policy did.
                            type: boolean
                          username:
                            type: string
                        type: object
                      retry:
                        description: How a failed sync is tried again.
                        properties:
                          backoff:
                            description: Retry k waits duration × factor^(k-1), at most maxDuration.
                            properties:
                              duration:
                                description: Seconds, or a duration such as `1m30s`. The default is 5s.
                                type: string
                              factor:
                                description: The default is 2.
                                format: int64
                                type: integer
                              maxDuration:
                                description: The default is 3m.
                                type: string
                            type: object
                          limit:
                            description: How often. Negative means without end.
                            format: int64
                            type: integer
                          refresh:
                            description: Look for a newer revision before each retry.
                            type: boolean
                        type: object
                      sync:
                        description: What to sync.
                        properties:
                          autoHealAttemptsCount:
                            description: How many self-heals in a row this one makes.
                            format: int64
                            type: integer
                          dryRun:
                            description: Report what would happen and write nothing.
                            type: boolean
                          manifests:
                            description: Manifests to use in place of the source's.
                            items:
                              type: string
                            type: array
                          prune:
                            description: Delete objects that left the source.
                            type: boolean
                          resources:
                            description: Sync only these objects, with no hooks.
                            items:
                              properties:
                                group:
                                  type: string
                                kind:
                                  type: string
                                name:
                                  type: string
                                namespace:
                                  description: Empty means any.
                                  type: string
                              required:
                              - kind
                              - name
                              type: object
                            type: array
                          revision:
                            description: Defaults to the source's targetRevision.
                            type: string
                          revisions:
                            items:
                              type: string
                            type: array
                          source:
                            description: Defaults to the spec's.
                            properties:
                              chart:
                                description: The chart's name, if repoURL is a chart repository.
                                type: string
                              directory:
                                description: Plain manifests.
                                properties:
                                  exclude:
                                    description: A glob of the files to leave out. It wins over include.
                                    type: string
                                  include:
                                    description: A glob of the files to read.
                                    type: string
                                  jsonnet:
                                    description: Inputs of Jsonnet files.
                                    properties:
                                      extVars:
                                        description: External variables.
                                        items:
                                          properties:
                                            code:
                                              description: The value is Jsonnet code and not a string.
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                      libs:
                                        description: Folders to import from, relative to the repository's root.
                                        items:
                                          type: string
                                        type: array
                                      tlas:
                                        description: Top-level arguments.
                                        items:
                                          properties:
                                            code:
                                              description: The value is Jsonnet code and not a string.
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                    type: object
                                  recurse:
                                    description: Read subfolders too.
                                    type: boolean
                                type: object
                              helm:
                                description: Options of `helm template`.
                                properties:
                                  apiVersions:
                                    description: Defaults to the cluster's APIs.
                                    items:
                                      type: string
                                    type: array
                                  fileParameters:
                                    description: Single values that are read from files.
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        path:
                                          type: string
                                      type: object
                                    type: array
                                  ignoreMissingValueFiles:
                                    type: boolean
                                  kubeVersion:
                                    description: Defaults to the cluster's version.
                                    type: string
                                  namespace:
                                    description: Defaults to the destination's namespace.
                                    type: string
                                  parameters:
                                    description: Single values, which win over all others.
                                    items:
                                      properties:
                                        forceString:
                                          description: Never read the value as a number or boolean.
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      type: object
                                    type: array
                                  passCredentials:
                                    description: Send the repository's credentials to other hosts that it names.
                                    type: boolean
                                  releaseName:
                                    description: Defaults to the Application's name.
                                    type: string
                                  skipCrds:
                                    type: boolean
                                  skipSchemaValidation:
                                    type: boolean
                                  skipTests:
                                    type: boolean
                                  valueFiles:
                                    description: Files of values; later ones win.
                                    items:
                                      type: string
                                    type: array
                                  values:
                                    description: Values as YAML text.
                                    type: string
                                  valuesObject:
                                    description: Values as a map. It replaces values.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  version:
                                    description: Helm's major version.
                                    type: string
                                type: object
                              kustomize:
                                description: Edits made to the kustomization before it is built.
                                properties:
                                  apiVersions:
                                    description: For charts that Kustomize renders. Defaults to the cluster's APIs.
                                    items:
                                      type: string
                                    type: array
                                  commonAnnotations:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  commonAnnotationsEnvsubst:
                                    description: Expand build variables in commonAnnotations.
                                    type: boolean
                                  commonLabels:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  components:
                                    items:
                                      type: string
                                    type: array
                                  forceCommonAnnotations:
                                    type: boolean
                                  forceCommonLabels:
                                    type: boolean
                                  ignoreMissingComponents:
                                    type: boolean
                                  images:
                                    description: Overrides such as `old=new:tag`.
                                    items:
                                      type: string
                                    type: array
                                  kubeVersion:
                                    description: For charts that Kustomize renders. Defaults to the cluster's version.
                                    type: string
                                  labelIncludeTemplates:
                                    type: boolean
                                  labelWithoutSelector:
                                    type: boolean
                                  namePrefix:
                                    type: string
                                  nameSuffix:
                                    type: string
                                  namespace:
                                    type: string
                                  patches:
                                    items:
                                      properties:
                                        options:
                                          additionalProperties:
                                            type: boolean
                                          type: object
                                        patch:
                                          type: string
                                        path:
                                          type: string
                                        target:
                                          description: The objects that a patch applies to.
                                          properties:
                                            annotationSelector:
                                              type: string
                                            group:
                                              type: string
                                            kind:
                                              type: string
                                            labelSelector:
                                              type: string
                                            name:
                                              type: string
                                            namespace:
                                              type: string
                                            version:
                                              type: string
                                          type: object
                                      type: object
                                    type: array
                                  replicas:
                                    items:
                                      properties:
                                        count:
                                          description: >-
                                            IntOrString is a type that can hold an int32 or a string.  When used in JSON or
                                            YAML marshalling and unmarshalling, it produces or consumes the inner type. 
                                            This allows you to have, for example, a JSON field that can accept a name or number.
                                          x-kubernetes-int-or-string: true
                                        name:
                                          type: string
                                      required:
                                      - name
                                      - count
                                      type: object
                                    type: array
                                  version:
                                    description: A Kustomize version that argocd-cm registers.
                                    type: string
                                type: object
                              name:
                                description: A label for people.
                                type: string
                              path:
                                description: The folder within the repository.
                                type: string
                              plugin:
                                description: A config management plugin.
                                properties:
                                  env:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  name:
                                    description: Empty picks the plugin by discovery.
                                    type: string
                                  parameters:
                                    items:
                                      properties:
                                        array:
                                          items:
                                            type: string
                                          type: array
                                        map:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        name:
                                          type: string
                                        string:
                                          type: string
                                      type: object
                                    type: array
                                type: object
                              ref:
                                description: Lets other sources read this one's files as `$name/path`.
                                type: string
                              repoURL:
                                description: The Git repository, chart repository or registry.
                                type: string
                              tagPrefix:
                                description: Only tags that start with this count as versions.
                                type: string
                              targetRevision:
                                description: A branch, tag, commit or version range. Empty means HEAD.
                                type: string
                            required:
                            - repoURL
                            type: object
                          sources:
                            items:
                              description: A folder in Git, a chart or an OCI image, and how to render it.
                              properties:
                                chart:
                                  description: The chart's name, if repoURL is a chart repository.
                                  type: string
                                directory:
                                  description: Plain manifests.
                                  properties:
                                    exclude:
                                      description: A glob of the files to leave out. It wins over include.
                                      type: string
                                    include:
                                      description: A glob of the files to read.
                                      type: string
                                    jsonnet:
                                      description: Inputs of Jsonnet files.
                                      properties:
                                        extVars:
                                          description: External variables.
                                          items:
                                            properties:
                                              code:
                                                description: The value is Jsonnet code and not a string.
                                                type: boolean
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                        libs:
                                          description: Folders to import from, relative to the repository's root.
                                          items:
                                            type: string
                                          type: array
                                        tlas:
                                          description: Top-level arguments.
                                          items:
                                            properties:
                                              code:
                                                description: The value is Jsonnet code and not a string.
                                                type: boolean
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                      type: object
                                    recurse:
                                      description: Read subfolders too.
                                      type: boolean
                                  type: object
                                helm:
                                  description: Options of `helm template`.
                                  properties:
                                    apiVersions:
                                      description: Defaults to the cluster's APIs.
                                      items:
                                        type: string
                                      type: array
                                    fileParameters:
                                      description: Single values that are read from files.
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          path:
                                            type: string
                                        type: object
                                      type: array
                                    ignoreMissingValueFiles:
                                      type: boolean
                                    kubeVersion:
                                      description: Defaults to the cluster's version.
                                      type: string
                                    namespace:
                                      description: Defaults to the destination's namespace.
                                      type: string
                                    parameters:
                                      description: Single values, which win over all others.
                                      items:
                                        properties:
                                          forceString:
                                            description: Never read the value as a number or boolean.
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        type: object
                                      type: array
                                    passCredentials:
                                      description: Send the repository's credentials to other hosts that it names.
                                      type: boolean
                                    releaseName:
                                      description: Defaults to the Application's name.
                                      type: string
                                    skipCrds:
                                      type: boolean
                                    skipSchemaValidation:
                                      type: boolean
                                    skipTests:
                                      type: boolean
                                    valueFiles:
                                      description: Files of values; later ones win.
                                      items:
                                        type: string
                                      type: array
                                    values:
                                      description: Values as YAML text.
                                      type: string
                                    valuesObject:
                                      description: Values as a map. It replaces values.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    version:
                                      description: Helm's major version.
                                      type: string
                                  type: object
                                kustomize:
                                  description: Edits made to the kustomization before it is built.
                                  properties:
                                    apiVersions:
                                      description: For charts that Kustomize renders. Defaults to the cluster's APIs.
                                      items:
                                        type: string
                                      type: array
                                    commonAnnotations:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    commonAnnotationsEnvsubst:
                                      description: Expand build variables in commonAnnotations.
                                      type: boolean
                                    commonLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    components:
                                      items:
                                        type: string
                                      type: array
                                    forceCommonAnnotations:
                                      type: boolean
                                    forceCommonLabels:
                                      type: boolean
                                    ignoreMissingComponents:
                                      type: boolean
                                    images:
                                      description: Overrides such as `old=new:tag`.
                                      items:
                                        type: string
                                      type: array
                                    kubeVersion:
                                      description: For charts that Kustomize renders. Defaults to the cluster's version.
                                      type: string
                                    labelIncludeTemplates:
                                      type: boolean
                                    labelWithoutSelector:
                                      type: boolean
                                    namePrefix:
                                      type: string
                                    nameSuffix:
                                      type: string
                                    namespace:
                                      type: string
                                    patches:
                                      items:
                                        properties:
                                          options:
                                            additionalProperties:
                                              type: boolean
                                            type: object
                                          patch:
                                            type: string
                                          path:
                                            type: string
                                          target:
                                            description: The objects that a patch applies to.
                                            properties:
                                              annotationSelector:
                                                type: string
                                              group:
                                                type: string
                                              kind:
                                                type: string
                                              labelSelector:
                                                type: string
                                              name:
                                                type: string
                                              namespace:
                                                type: string
                                              version:
                                                type: string
                                            type: object
                                        type: object
                                      type: array
                                    replicas:
                                      items:
                                        properties:
                                          count:
                                            description: >-
                                              IntOrString is a type that can hold an int32 or a string.  When used in JSON or
                                              YAML marshalling and unmarshalling, it produces or consumes the inner type. 
                                              This allows you to have, for example, a JSON field that can accept a name or number.
                                            x-kubernetes-int-or-string: true
                                          name:
                                            type: string
                                        required:
                                        - name
                                        - count
                                        type: object
                                      type: array
                                    version:
                                      description: A Kustomize version that argocd-cm registers.
                                      type: string
                                  type: object
                                name:
                                  description: A label for people.
                                  type: string
                                path:
                                  description: The folder within the repository.
                                  type: string
                                plugin:
                                  description: A config management plugin.
                                  properties:
                                    env:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    name:
                                      description: Empty picks the plugin by discovery.
                                      type: string
                                    parameters:
                                      items:
                                        properties:
                                          array:
                                            items:
                                              type: string
                                            type: array
                                          map:
                                            additionalProperties:
                                              type: string
                                            type: object
                                          name:
                                            type: string
                                          string:
                                            type: string
                                        type: object
                                      type: array
                                  type: object
                                ref:
                                  description: Lets other sources read this one's files as `$name/path`.
                                  type: string
                                repoURL:
                                  description: The Git repository, chart repository or registry.
                                  type: string
                                tagPrefix:
                                  description: Only tags that start with this count as versions.
                                  type: string
                                targetRevision:
                                  description: A branch, tag, commit or version range. Empty means HEAD.
                                  type: string
                              required:
                              - repoURL
                              type: object
                            type: array
                          syncOptions:
                            description: The spec's options count only if they are copied here.
                            items:
                              type: string
                            type: array
                          syncStrategy:
                            description: With apply, no hooks run. The default is hook.
                            properties:
                              apply:
                                properties:
                                  force:
                                    description: Delete and recreate an object that cannot be changed in place.
                                    type: boolean
                                type: object
                              hook:
                                properties:
                                  force:
                                    description: Delete and recreate an object that cannot be changed in place.
                                    type: boolean
                                type: object
                            type: object
                        type: object
                    type: object
                  phase:
                    type: string
                  retryCount:
                    format: int64
                    type: integer
                  startedAt:
                    format: date-time
                    type: string
                  syncResult:
                    description: What was synced, and what became of each object.
                    properties:
                      managedNamespaceMetadata:
                        description: Labels and annotations for the namespace that `CreateNamespace=true` makes.
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            type: object
                        type: object
                      resources:
                        items:
                          properties:
                            group:
                              type: string
                            hookPhase:
                              description: Whether the object is still awaited, and how that ended.
                              type: string
                            hookType:
                              description: Set for hooks only.
                              type: string
                            images:
                              items:
                                type: string
                              type: array
                            kind:
                              type: string
                            message:
                              type: string
                            name:
                              type: string
                            namespace:
                              type: string
                            status:
                              description: Synced, SyncFailed, Pruned or PruneSkipped.
                              type: string
                            syncPhase:
                              type: string
                            version:
                              type: string
                          required:
                          - group
                          - version
                          - kind
                          - namespace
                          - name
                          type: object
                        type: array
                      revision:
                        type: string
                      revisions:
                        items:
                          type: string
                        type: array
                      source:
                        description: A folder in Git, a chart or an OCI image, and how to render it.
                        properties:
                          chart:
                            description: The chart's name, if repoURL is a chart repository.
                            type: string
                          directory:
                            description: Plain manifests.
                            properties:
                              exclude:
                                description: A glob of the files to leave out. It wins over include.
                                type: string
                              include:
                                description: A glob of the files to read.
                                type: string
                              jsonnet:
                                description: Inputs of Jsonnet files.
                                properties:
                                  extVars:
                                    description: External variables.
                                    items:
                                      properties:
                                        code:
                                          description: The value is Jsonnet code and not a string.
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  libs:
                                    description: Folders to import from, relative to the repository's root.
                                    items:
                                      type: string
                                    type: array
                                  tlas:
                                    description: Top-level arguments.
                                    items:
                                      properties:
                                        code:
                                          description: The value is Jsonnet code and not a string.
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                type: object
                              recurse:
                                description: Read subfolders too.
                                type: boolean
                            type: object
                          helm:
                            description: Options of `helm template`.
                            properties:
                              apiVersions:
                                description: Defaults to the cluster's APIs.
                                items:
                                  type: string
                                type: array
                              fileParameters:
                                description: Single values that are read from files.
                                items:
                                  properties:
                                    name:
                                      type: string
                                    path:
                                      type: string
                                  type: object
                                type: array
                              ignoreMissingValueFiles:
                                type: boolean
                              kubeVersion:
                                description: Defaults to the cluster's version.
                                type: string
                              namespace:
                                description: Defaults to the destination's namespace.
                                type: string
                              parameters:
                                description: Single values, which win over all others.
                                items:
                                  properties:
                                    forceString:
                                      description: Never read the value as a number or boolean.
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  type: object
                                type: array
                              passCredentials:
                                description: Send the repository's credentials to other hosts that it names.
                                type: boolean
                              releaseName:
                                description: Defaults to the Application's name.
                                type: string
                              skipCrds:
                                type: boolean
                              skipSchemaValidation:
                                type: boolean
                              skipTests:
                                type: boolean
                              valueFiles:
                                description: Files of values; later ones win.
                                items:
                                  type: string
                                type: array
                              values:
                                description: Values as YAML text.
                                type: string
                              valuesObject:
                                description: Values as a map. It replaces values.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              version:
                                description: Helm's major version.
                                type: string
                            type: object
                          kustomize:
                            description: Edits made to the kustomization before it is built.
                            properties:
                              apiVersions:
                                description: For charts that Kustomize renders. Defaults to the cluster's APIs.
                                items:
                                  type: string
                                type: array
                              commonAnnotations:
                                additionalProperties:
                                  type: string
                                type: object
                              commonAnnotationsEnvsubst:
                                description: Expand build variables in commonAnnotations.
                                type: boolean
                              commonLabels:
                                additionalProperties:
                                  type: string
                                type: object
                              components:
                                items:
                                  type: string
                                type: array
                              forceCommonAnnotations:
                                type: boolean
                              forceCommonLabels:
                                type: boolean
                              ignoreMissingComponents:
                                type: boolean
                              images:
                                description: Overrides such as `old=new:tag`.
                                items:
                                  type: string
                                type: array
                              kubeVersion:
                                description: For charts that Kustomize renders. Defaults to the cluster's version.
                                type: string
                              labelIncludeTemplates:
                                type: boolean
                              labelWithoutSelector:
                                type: boolean
                              namePrefix:
                                type: string
                              nameSuffix:
                                type: string
                              namespace:
                                type: string
                              patches:
                                items:
                                  properties:
                                    options:
                                      additionalProperties:
                                        type: boolean
                                      type: object
                                    patch:
                                      type: string
                                    path:
                                      type: string
                                    target:
                                      description: The objects that a patch applies to.
                                      properties:
                                        annotationSelector:
                                          type: string
                                        group:
                                          type: string
                                        kind:
                                          type: string
                                        labelSelector:
                                          type: string
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                        version:
                                          type: string
                                      type: object
                                  type: object
                                type: array
                              replicas:
                                items:
                                  properties:
                                    count:
                                      description: >-
                                        IntOrString is a type that can hold an int32 or a string.  When used in JSON or
                                        YAML marshalling and unmarshalling, it produces or consumes the inner type. 
                                        This allows you to have, for example, a JSON field that can accept a name or number.
                                      x-kubernetes-int-or-string: true
                                    name:
                                      type: string
                                  required:
                                  - name
                                  - count
                                  type: object
                                type: array
                              version:
                                description: A Kustomize version that argocd-cm registers.
                                type: string
                            type: object
                          name:
                            description: A label for people.
                            type: string
                          path:
                            description: The folder within the repository.
                            type: string
                          plugin:
                            description: A config management plugin.
                            properties:
                              env:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              name:
                                description: Empty picks the plugin by discovery.
                                type: string
                              parameters:
                                items:
                                  properties:
                                    array:
                                      items:
                                        type: string
                                      type: array
                                    map:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    name:
                                      type: string
                                    string:
                                      type: string
                                  type: object
                                type: array
                            type: object
                          ref:
                            description: Lets other sources read this one's files as `$name/path`.
                            type: string
                          repoURL:
                            description: The Git repository, chart repository or registry.
                            type: string
                          tagPrefix:
                            description: Only tags that start with this count as versions.
                            type: string
                          targetRevision:
                            description: A branch, tag, commit or version range. Empty means HEAD.
                            type: string
                        required:
                        - repoURL
                        type: object
                      sources:
                        items:
                          description: A folder in Git, a chart or an OCI image, and how to render it.
                          properties:
                            chart:
                              description: The chart's name, if repoURL is a chart repository.
                              type: string
                            directory:
                              description: Plain manifests.
                              properties:
                                exclude:
                                  description: A glob of the files to leave out. It wins over include.
                                  type: string
                                include:
                                  description: A glob of the files to read.
                                  type: string
                                jsonnet:
                                  description: Inputs of Jsonnet files.
                                  properties:
                                    extVars:
                                      description: External variables.
                                      items:
                                        properties:
                                          code:
                                            description: The value is Jsonnet code and not a string.
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    libs:
                                      description: Folders to import from, relative to the repository's root.
                                      items:
                                        type: string
                                      type: array
                                    tlas:
                                      description: Top-level arguments.
                                      items:
                                        properties:
                                          code:
                                            description: The value is Jsonnet code and not a string.
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                  type: object
                                recurse:
                                  description: Read subfolders too.
                                  type: boolean
                              type: object
                            helm:
                              description: Options of `helm template`.
                              properties:
                                apiVersions:
                                  description: Defaults to the cluster's APIs.
                                  items:
                                    type: string
                                  type: array
                                fileParameters:
                                  description: Single values that are read from files.
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      path:
                                        type: string
                                    type: object
                                  type: array
                                ignoreMissingValueFiles:
                                  type: boolean
                                kubeVersion:
                                  description: Defaults to the cluster's version.
                                  type: string
                                namespace:
                                  description: Defaults to the destination's namespace.
                                  type: string
                                parameters:
                                  description: Single values, which win over all others.
                                  items:
                                    properties:
                                      forceString:
                                        description: Never read the value as a number or boolean.
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    type: object
                                  type: array
                                passCredentials:
                                  description: Send the repository's credentials to other hosts that it names.
                                  type: boolean
                                releaseName:
                                  description: Defaults to the Application's name.
                                  type: string
                                skipCrds:
                                  type: boolean
                                skipSchemaValidation:
                                  type: boolean
                                skipTests:
                                  type: boolean
                                valueFiles:
                                  description: Files of values; later ones win.
                                  items:
                                    type: string
                                  type: array
                                values:
                                  description: Values as YAML text.
                                  type: string
                                valuesObject:
                                  description: Values as a map. It replaces values.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                version:
                                  description: Helm's major version.
                                  type: string
                              type: object
                            kustomize:
                              description: Edits made to the kustomization before it is built.
                              properties:
                                apiVersions:
                                  description: For charts that Kustomize renders. Defaults to the cluster's APIs.
                                  items:
                                    type: string
                                  type: array
                                commonAnnotations:
                                  additionalProperties:
                                    type: string
                                  type: object
                                commonAnnotationsEnvsubst:
                                  description: Expand build variables in commonAnnotations.
                                  type: boolean
                                commonLabels:
                                  additionalProperties:
                                    type: string
                                  type: object
                                components:
                                  items:
                                    type: string
                                  type: array
                                forceCommonAnnotations:
                                  type: boolean
                                forceCommonLabels:
                                  type: boolean
                                ignoreMissingComponents:
                                  type: boolean
                                images:
                                  description: Overrides such as `old=new:tag`.
                                  items:
                                    type: string
                                  type: array
                                kubeVersion:
                                  description: For charts that Kustomize renders. Defaults to the cluster's version.
                                  type: string
                                labelIncludeTemplates:
                                  type: boolean
                                labelWithoutSelector:
                                  type: boolean
                                namePrefix:
                                  type: string
                                nameSuffix:
                                  type: string
                                namespace:
                                  type: string
                                patches:
                                  items:
                                    properties:
                                      options:
                                        additionalProperties:
                                          type: boolean
                                        type: object
                                      patch:
                                        type: string
                                      path:
                                        type: string
                                      target:
                                        description: The objects that a patch applies to.
                                        properties:
                                          annotationSelector:
                                            type: string
                                          group:
                                            type: string
                                          kind:
                                            type: string
                                          labelSelector:
                                            type: string
                                          name:
                                            type: string
                                          namespace:
                                            type: string
                                          version:
                                            type: string
                                        type: object
                                    type: object
                                  type: array
                                replicas:
                                  items:
                                    properties:
                                      count:
                                        description: >-
                                          IntOrString is a type that can hold an int32 or a string.  When used in JSON or
                                          YAML marshalling and unmarshalling, it produces or consumes the inner type. 
                                          This allows you to have, for example, a JSON field that can accept a name or number.
                                        x-kubernetes-int-or-string: true
                                      name:
                                        type: string
                                    required:
                                    - name
                                    - count
                                    type: object
                                  type: array
                                version:
                                  description: A Kustomize version that argocd-cm registers.
                                  type: string
                              type: object
                            name:
                              description: A label for people.
                              type: string
                            path:
                              description: The folder within the repository.
                              type: string
                            plugin:
                              description: A config management plugin.
                              properties:
                                env:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                name:
                                  description: Empty picks the plugin by discovery.
                                  type: string
                                parameters:
                                  items:
                                    properties:
                                      array:
                                        items:
                                          type: string
                                        type: array
                                      map:
                                        additionalProperties:
                                          type: string
                                        type: object
                                      name:
                                        type: string
                                      string:
                                        type: string
                                    type: object
                                  type: array
                              type: object
                            ref:
                              description: Lets other sources read this one's files as `$name/path`.
                              type: string
                            repoURL:
                              description: The Git repository, chart repository or registry.
                              type: string
                            tagPrefix:
                              description: Only tags that start with this count as versions.
                              type: string
                            targetRevision:
                              description: A branch, tag, commit or version range. Empty means HEAD.
                              type: string
                          required:
                          - repoURL
                          type: object
                        type: array
                    required:
                    - revision
                    type: object
                required:
                - operation
                - phase
                - startedAt
                type: object
              reconciledAt:
                description: When the status last changed, or a refresh or operation last ended.
                format: date-time
                type: string
              resourceHealthSource:
                description: Absent while resources carry their health.
                type: string
              resources:
                description: Every object of the app, declared or left over.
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
              sourceHydrator:
                description: Left by Argo CD's hydrator.
                properties:
                  currentOperation:
                    properties:
                      drySHA:
                        type: string
                      finishedAt:
                        format: date-time
                        type: string
                      hydratedSHA:
                        type: string
                      message:
                        type: string
                      phase:
                        type: string
                      sourceHydrator:
                        description: Argo CD's rendering into a branch. Skiff stores it and does not act on it.
                        properties:
                          drySource:
                            properties:
                              directory:
                                description: Plain manifests.
                                properties:
                                  exclude:
                                    description: A glob of the files to leave out. It wins over include.
                                    type: string
                                  include:
                                    description: A glob of the files to read.
                                    type: string
                                  jsonnet:
                                    description: Inputs of Jsonnet files.
                                    properties:
                                      extVars:
                                        description: External variables.
                                        items:
                                          properties:
                                            code:
                                              description: The value is Jsonnet code and not a string.
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                      libs:
                                        description: Folders to import from, relative to the repository's root.
                                        items:
                                          type: string
                                        type: array
                                      tlas:
                                        description: Top-level arguments.
                                        items:
                                          properties:
                                            code:
                                              description: The value is Jsonnet code and not a string.
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                    type: object
                                  recurse:
                                    description: Read subfolders too.
                                    type: boolean
                                type: object
                              helm:
                                description: Options of `helm template`.
                                properties:
                                  apiVersions:
                                    description: Defaults to the cluster's APIs.
                                    items:
                                      type: string
                                    type: array
                                  fileParameters:
                                    description: Single values that are read from files.
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        path:
                                          type: string
                                      type: object
                                    type: array
                                  ignoreMissingValueFiles:
                                    type: boolean
                                  kubeVersion:
                                    description: Defaults to the cluster's version.
                                    type: string
                                  namespace:
                                    description: Defaults to the destination's namespace.
                                    type: string
                                  parameters:
                                    description: Single values, which win over all others.
                                    items:
                                      properties:
                                        forceString:
                                          description: Never read the value as a number or boolean.
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      type: object
                                    type: array
                                  passCredentials:
                                    description: Send the repository's credentials to other hosts that it names.
                                    type: boolean
                                  releaseName:
                                    description: Defaults to the Application's name.
                                    type: string
                                  skipCrds:
                                    type: boolean
                                  skipSchemaValidation:
                                    type: boolean
                                  skipTests:
                                    type: boolean
                                  valueFiles:
                                    description: Files of values; later ones win.
                                    items:
                                      type: string
                                    type: array
                                  values:
                                    description: Values as YAML text.
                                    type: string
                                  valuesObject:
                                    description: Values as a map. It replaces values.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  version:
                                    description: Helm's major version.
                                    type: string
                                type: object
                              kustomize:
                                description: Edits made to the kustomization before it is built.
                                properties:
                                  apiVersions:
                                    description: For charts that Kustomize renders. Defaults to the cluster's APIs.
                                    items:
                                      type: string
                                    type: array
                                  commonAnnotations:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  commonAnnotationsEnvsubst:
                                    description: Expand build variables in commonAnnotations.
                                    type: boolean
                                  commonLabels:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  components:
                                    items:
                                      type: string
                                    type: array
                                  forceCommonAnnotations:
                                    type: boolean
                                  forceCommonLabels:
                                    type: boolean
                                  ignoreMissingComponents:
                                    type: boolean
                                  images:
                                    description: Overrides such as `old=new:tag`.
                                    items:
                                      type: string
                                    type: array
                                  kubeVersion:
                                    description: For charts that Kustomize renders. Defaults to the cluster's version.
                                    type: string
                                  labelIncludeTemplates:
                                    type: boolean
                                  labelWithoutSelector:
                                    type: boolean
                                  namePrefix:
                                    type: string
                                  nameSuffix:
                                    type: string
                                  namespace:
                                    type: string
                                  patches:
                                    items:
                                      properties:
                                        options:
                                          additionalProperties:
                                            type: boolean
                                          type: object
                                        patch:
                                          type: string
                                        path:
                                          type: string
                                        target:
                                          description: The objects that a patch applies to.
                                          properties:
                                            annotationSelector:
                                              type: string
                                            group:
                                              type: string
                                            kind:
                                              type: string
                                            labelSelector:
                                              type: string
                                            name:
                                              type: string
                                            namespace:
                                              type: string
                                            version:
                                              type: string
                                          type: object
                                      type: object
                                    type: array
                                  replicas:
                                    items:
                                      properties:
                                        count:
                                          description: >-
                                            IntOrString is a type that can hold an int32 or a string.  When used in JSON or
                                            YAML marshalling and unmarshalling, it produces or consumes the inner type. 
                                            This allows you to have, for example, a JSON field that can accept a name or number.
                                          x-kubernetes-int-or-string: true
                                        name:
                                          type: string
                                      required:
                                      - name
                                      - count
                                      type: object
                                    type: array
                                  version:
                                    description: A Kustomize version that argocd-cm registers.
                                    type: string
                                type: object
                              path:
                                type: string
                              plugin:
                                description: A config management plugin.
                                properties:
                                  env:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  name:
                                    description: Empty picks the plugin by discovery.
                                    type: string
                                  parameters:
                                    items:
                                      properties:
                                        array:
                                          items:
                                            type: string
                                          type: array
                                        map:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        name:
                                          type: string
                                        string:
                                          type: string
                                      type: object
                                    type: array
                                type: object
                              repoURL:
                                type: string
                              targetRevision:
                                type: string
                            required:
                            - repoURL
                            - path
                            - targetRevision
                            type: object
                          hydrateTo:
                            properties:
                              targetBranch:
                                type: string
                            required:
                            - targetBranch
                            type: object
                          syncSource:
                            properties:
                              path:
                                type: string
                              repoURL:
                                type: string
                              targetBranch:
                                type: string
                            required:
                            - path
                            - targetBranch
                            type: object
                        required:
                        - drySource
                        - syncSource
                        type: object
                      startedAt:
                        format: date-time
                        type: string
                    required:
                    - phase
                    - message
                    type: object
                  lastComparedDryRevision:
                    type: string
                  lastSuccessfulOperation:
                    properties:
                      drySHA:
                        type: string
                      hydratedSHA:
                        type: string
                      sourceHydrator:
                        description: Argo CD's rendering into a branch. Skiff stores it and does not act on it.
                        properties:
                          drySource:
                            properties:
                              directory:
                                description: Plain manifests.
                                properties:
                                  exclude:
                                    description: A glob of the files to leave out. It wins over include.
                                    type: string
                                  include:
                                    description: A glob of the files to read.
                                    type: string
                                  jsonnet:
                                    description: Inputs of Jsonnet files.
                                    properties:
                                      extVars:
                                        description: External variables.
                                        items:
                                          properties:
                                            code:
                                              description: The value is Jsonnet code and not a string.
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                      libs:
                                        description: Folders to import from, relative to the repository's root.
                                        items:
                                          type: string
                                        type: array
                                      tlas:
                                        description: Top-level arguments.
                                        items:
                                          properties:
                                            code:
                                              description: The value is Jsonnet code and not a string.
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                    type: object
                                  recurse:
                                    description: Read subfolders too.
                                    type: boolean
                                type: object
                              helm:
                                description: Options of `helm template`.
                                properties:
                                  apiVersions:
                                    description: Defaults to the cluster's APIs.
                                    items:
                                      type: string
                                    type: array
                                  fileParameters:
                                    description: Single values that are read from files.
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        path:
                                          type: string
                                      type: object
                                    type: array
                                  ignoreMissingValueFiles:
                                    type: boolean
                                  kubeVersion:
                                    description: Defaults to the cluster's version.
                                    type: string
                                  namespace:
                                    description: Defaults to the destination's namespace.
                                    type: string
                                  parameters:
                                    description: Single values, which win over all others.
                                    items:
                                      properties:
                                        forceString:
                                          description: Never read the value as a number or boolean.
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      type: object
                                    type: array
                                  passCredentials:
                                    description: Send the repository's credentials to other hosts that it names.
                                    type: boolean
                                  releaseName:
                                    description: Defaults to the Application's name.
                                    type: string
                                  skipCrds:
                                    type: boolean
                                  skipSchemaValidation:
                                    type: boolean
                                  skipTests:
                                    type: boolean
                                  valueFiles:
                                    description: Files of values; later ones win.
                                    items:
                                      type: string
                                    type: array
                                  values:
                                    description: Values as YAML text.
                                    type: string
                                  valuesObject:
                                    description: Values as a map. It replaces values.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  version:
                                    description: Helm's major version.
                                    type: string
                                type: object
                              kustomize:
                                description: Edits made to the kustomization before it is built.
                                properties:
                                  apiVersions:
                                    description: For charts that Kustomize renders. Defaults to the cluster's APIs.
                                    items:
                                      type: string
                                    type: array
                                  commonAnnotations:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  commonAnnotationsEnvsubst:
                                    description: Expand build variables in commonAnnotations.
                                    type: boolean
                                  commonLabels:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  components:
                                    items:
                                      type: string
                                    type: array
                                  forceCommonAnnotations:
                                    type: boolean
                                  forceCommonLabels:
                                    type: boolean
                                  ignoreMissingComponents:
                                    type: boolean
                                  images:
                                    description: Overrides such as `old=new:tag`.
                                    items:
                                      type: string
                                    type: array
                                  kubeVersion:
                                    description: For charts that Kustomize renders. Defaults to the cluster's version.
                                    type: string
                                  labelIncludeTemplates:
                                    type: boolean
                                  labelWithoutSelector:
                                    type: boolean
                                  namePrefix:
                                    type: string
                                  nameSuffix:
                                    type: string
                                  namespace:
                                    type: string
                                  patches:
                                    items:
                                      properties:
                                        options:
                                          additionalProperties:
                                            type: boolean
                                          type: object
                                        patch:
                                          type: string
                                        path:
                                          type: string
                                        target:
                                          description: The objects that a patch applies to.
                                          properties:
                                            annotationSelector:
                                              type: string
                                            group:
                                              type: string
                                            kind:
                                              type: string
                                            labelSelector:
                                              type: string
                                            name:
                                              type: string
                                            namespace:
                                              type: string
                                            version:
                                              type: string
                                          type: object
                                      type: object
                                    type: array
                                  replicas:
                                    items:
                                      properties:
                                        count:
                                          description: >-
                                            IntOrString is a type that can hold an int32 or a string.  When used in JSON or
                                            YAML marshalling and unmarshalling, it produces or consumes the inner type. 
                                            This allows you to have, for example, a JSON field that can accept a name or number.
                                          x-kubernetes-int-or-string: true
                                        name:
                                          type: string
                                      required:
                                      - name
                                      - count
                                      type: object
                                    type: array
                                  version:
                                    description: A Kustomize version that argocd-cm registers.
                                    type: string
                                type: object
                              path:
                                type: string
                              plugin:
                                description: A config management plugin.
                                properties:
                                  env:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  name:
                                    description: Empty picks the plugin by discovery.
                                    type: string
                                  parameters:
                                    items:
                                      properties:
                                        array:
                                          items:
                                            type: string
                                          type: array
                                        map:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        name:
                                          type: string
                                        string:
                                          type: string
                                      type: object
                                    type: array
                                type: object
                              repoURL:
                                type: string
                              targetRevision:
                                type: string
                            required:
                            - repoURL
                            - path
                            - targetRevision
                            type: object
                          hydrateTo:
                            properties:
                              targetBranch:
                                type: string
                            required:
                            - targetBranch
                            type: object
                          syncSource:
                            properties:
                              path:
                                type: string
                              repoURL:
                                type: string
                              targetBranch:
                                type: string
                            required:
                            - path
                            - targetBranch
                            type: object
                        required:
                        - drySource
                        - syncSource
                        type: object
                    type: object
                type: object
              sourceType:
                type: string
              sourceTypes:
                items:
                  type: string
                type: array
              summary:
                properties:
                  externalURLs:
                    description: Addresses from Ingresses and link annotations.
                    items:
                      type: string
                    type: array
                  images:
                    description: The images that the app's workloads run.
                    items:
                      type: string
                    type: array
                  isAppOfApps:
                    description: The app declares other Applications.
                    type: boolean
                type: object
              sync:
                description: The outcome of the last comparison.
                properties:
                  comparedTo:
                    description: The parts of the spec that the comparison used.
                    properties:
                      destination:
                        description: A cluster, by server or by name, and the namespace for objects that name none.
                        properties:
                          name:
                            type: string
                          namespace:
                            type: string
                          server:
                            type: string
                        type: object
                      ignoreDifferences:
                        items:
                          properties:
                            group:
                              description: A glob. Empty means the core group.
                              type: string
                            jqPathExpressions:
                              items:
                                type: string
                              type: array
                            jsonPointers:
                              items:
                                type: string
                              type: array
                            kind:
                              description: A glob.
                              type: string
                            managedFieldsManagers:
                              description: Field managers whose edits are trusted.
                              items:
                                type: string
                              type: array
                            name:
                              description: Empty means any.
                              type: string
                            namespace:
                              description: Empty means any.
                              type: string
                          required:
                          - kind
                          type: object
                        type: array
                      source:
                        description: A folder in Git, a chart or an OCI image, and how to render it.
                        properties:
                          chart:
                            description: The chart's name, if repoURL is a chart repository.
                            type: string
                          directory:
                            description: Plain manifests.
                            properties:
                              exclude:
                                description: A glob of the files to leave out. It wins over include.
                                type: string
                              include:
                                description: A glob of the files to read.
                                type: string
                              jsonnet:
                                description: Inputs of Jsonnet files.
                                properties:
                                  extVars:
                                    description: External variables.
                                    items:
                                      properties:
                                        code:
                                          description: The value is Jsonnet code and not a string.
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  libs:
                                    description: Folders to import from, relative to the repository's root.
                                    items:
                                      type: string
                                    type: array
                                  tlas:
                                    description: Top-level arguments.
                                    items:
                                      properties:
                                        code:
                                          description: The value is Jsonnet code and not a string.
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                type: object
                              recurse:
                                description: Read subfolders too.
                                type: boolean
                            type: object
                          helm:
                            description: Options of `helm template`.
                            properties:
                              apiVersions:
                                description: Defaults to the cluster's APIs.
                                items:
                                  type: string
                                type: array
                              fileParameters:
                                description: Single values that are read from files.
                                items:
                                  properties:
                                    name:
                                      type: string
                                    path:
                                      type: string
                                  type: object
                                type: array
                              ignoreMissingValueFiles:
                                type: boolean
                              kubeVersion:
                                description: Defaults to the cluster's version.
                                type: string
                              namespace:
                                description: Defaults to the destination's namespace.
                                type: string
                              parameters:
                                description: Single values, which win over all others.
                                items:
                                  properties:
                                    forceString:
                                      description: Never read the value as a number or boolean.
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  type: object
                                type: array
                              passCredentials:
                                description: Send the repository's credentials to other hosts that it names.
                                type: boolean
                              releaseName:
                                description: Defaults to the Application's name.
                                type: string
                              skipCrds:
                                type: boolean
                              skipSchemaValidation:
                                type: boolean
                              skipTests:
                                type: boolean
                              valueFiles:
                                description: Files of values; later ones win.
                                items:
                                  type: string
                                type: array
                              values:
                                description: Values as YAML text.
                                type: string
                              valuesObject:
                                description: Values as a map. It replaces values.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              version:
                                description: Helm's major version.
                                type: string
                            type: object
                          kustomize:
                            description: Edits made to the kustomization before it is built.
                            properties:
                              apiVersions:
                                description: For charts that Kustomize renders. Defaults to the cluster's APIs.
                                items:
                                  type: string
                                type: array
                              commonAnnotations:
                                additionalProperties:
                                  type: string
                                type: object
                              commonAnnotationsEnvsubst:
                                description: Expand build variables in commonAnnotations.
                                type: boolean
                              commonLabels:
                                additionalProperties:
                                  type: string
                                type: object
                              components:
                                items:
                                  type: string
                                type: array
                              forceCommonAnnotations:
                                type: boolean
                              forceCommonLabels:
                                type: boolean
                              ignoreMissingComponents:
                                type: boolean
                              images:
                                description: Overrides such as `old=new:tag`.
                                items:
                                  type: string
                                type: array
                              kubeVersion:
                                description: For charts that Kustomize renders. Defaults to the cluster's version.
                                type: string
                              labelIncludeTemplates:
                                type: boolean
                              labelWithoutSelector:
                                type: boolean
                              namePrefix:
                                type: string
                              nameSuffix:
                                type: string
                              namespace:
                                type: string
                              patches:
                                items:
                                  properties:
                                    options:
                                      additionalProperties:
                                        type: boolean
                                      type: object
                                    patch:
                                      type: string
                                    path:
                                      type: string
                                    target:
                                      description: The objects that a patch applies to.
                                      properties:
                                        annotationSelector:
                                          type: string
                                        group:
                                          type: string
                                        kind:
                                          type: string
                                        labelSelector:
                                          type: string
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                        version:
                                          type: string
                                      type: object
                                  type: object
                                type: array
                              replicas:
                                items:
                                  properties:
                                    count:
                                      description: >-
                                        IntOrString is a type that can hold an int32 or a string.  When used in JSON or
                                        YAML marshalling and unmarshalling, it produces or consumes the inner type. 
                                        This allows you to have, for example, a JSON field that can accept a name or number.
                                      x-kubernetes-int-or-string: true
                                    name:
                                      type: string
                                  required:
                                  - name
                                  - count
                                  type: object
                                type: array
                              version:
                                description: A Kustomize version that argocd-cm registers.
                                type: string
                            type: object
                          name:
                            description: A label for people.
                            type: string
                          path:
                            description: The folder within the repository.
                            type: string
                          plugin:
                            description: A config management plugin.
                            properties:
                              env:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              name:
                                description: Empty picks the plugin by discovery.
                                type: string
                              parameters:
                                items:
                                  properties:
                                    array:
                                      items:
                                        type: string
                                      type: array
                                    map:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    name:
                                      type: string
                                    string:
                                      type: string
                                  type: object
                                type: array
                            type: object
                          ref:
                            description: Lets other sources read this one's files as `$name/path`.
                            type: string
                          repoURL:
                            description: The Git repository, chart repository or registry.
                            type: string
                          tagPrefix:
                            description: Only tags that start with this count as versions.
                            type: string
                          targetRevision:
                            description: A branch, tag, commit or version range. Empty means HEAD.
                            type: string
                        required:
                        - repoURL
                        type: object
                      sources:
                        items:
                          description: A folder in Git, a chart or an OCI image, and how to render it.
                          properties:
                            chart:
                              description: The chart's name, if repoURL is a chart repository.
                              type: string
                            directory:
                              description: Plain manifests.
                              properties:
                                exclude:
                                  description: A glob of the files to leave out. It wins over include.
                                  type: string
                                include:
                                  description: A glob of the files to read.
                                  type: string
                                jsonnet:
                                  description: Inputs of Jsonnet files.
                                  properties:
                                    extVars:
                                      description: External variables.
                                      items:
                                        properties:
                                          code:
                                            description: The value is Jsonnet code and not a string.
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    libs:
                                      description: Folders to import from, relative to the repository's root.
                                      items:
                                        type: string
                                      type: array
                                    tlas:
                                      description: Top-level arguments.
                                      items:
                                        properties:
                                          code:
                                            description: The value is Jsonnet code and not a string.
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                  type: object
                                recurse:
                                  description: Read subfolders too.
                                  type: boolean
                              type: object
                            helm:
                              description: Options of `helm template`.
                              properties:
                                apiVersions:
                                  description: Defaults to the cluster's APIs.
                                  items:
                                    type: string
                                  type: array
                                fileParameters:
                                  description: Single values that are read from files.
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      path:
                                        type: string
                                    type: object
                                  type: array
                                ignoreMissingValueFiles:
                                  type: boolean
                                kubeVersion:
                                  description: Defaults to the cluster's version.
                                  type: string
                                namespace:
                                  description: Defaults to the destination's namespace.
                                  type: string
                                parameters:
                                  description: Single values, which win over all others.
                                  items:
                                    properties:
                                      forceString:
                                        description: Never read the value as a number or boolean.
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    type: object
                                  type: array
                                passCredentials:
                                  description: Send the repository's credentials to other hosts that it names.
                                  type: boolean
                                releaseName:
                                  description: Defaults to the Application's name.
                                  type: string
                                skipCrds:
                                  type: boolean
                                skipSchemaValidation:
                                  type: boolean
                                skipTests:
                                  type: boolean
                                valueFiles:
                                  description: Files of values; later ones win.
                                  items:
                                    type: string
                                  type: array
                                values:
                                  description: Values as YAML text.
                                  type: string
                                valuesObject:
                                  description: Values as a map. It replaces values.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                version:
                                  description: Helm's major version.
                                  type: string
                              type: object
                            kustomize:
                              description: Edits made to the kustomization before it is built.
                              properties:
                                apiVersions:
                                  description: For charts that Kustomize renders. Defaults to the cluster's APIs.
                                  items:
                                    type: string
                                  type: array
                                commonAnnotations:
                                  additionalProperties:
                                    type: string
                                  type: object
                                commonAnnotationsEnvsubst:
                                  description: Expand build variables in commonAnnotations.
                                  type: boolean
                                commonLabels:
                                  additionalProperties:
                                    type: string
                                  type: object
                                components:
                                  items:
                                    type: string
                                  type: array
                                forceCommonAnnotations:
                                  type: boolean
                                forceCommonLabels:
                                  type: boolean
                                ignoreMissingComponents:
                                  type: boolean
                                images:
                                  description: Overrides such as `old=new:tag`.
                                  items:
                                    type: string
                                  type: array
                                kubeVersion:
                                  description: For charts that Kustomize renders. Defaults to the cluster's version.
                                  type: string
                                labelIncludeTemplates:
                                  type: boolean
                                labelWithoutSelector:
                                  type: boolean
                                namePrefix:
                                  type: string
                                nameSuffix:
                                  type: string
                                namespace:
                                  type: string
                                patches:
                                  items:
                                    properties:
                                      options:
                                        additionalProperties:
                                          type: boolean
                                        type: object
                                      patch:
                                        type: string
                                      path:
                                        type: string
                                      target:
                                        description: The objects that a patch applies to.
                                        properties:
                                          annotationSelector:
                                            type: string
                                          group:
                                            type: string
                                          kind:
                                            type: string
                                          labelSelector:
                                            type: string
                                          name:
                                            type: string
                                          namespace:
                                            type: string
                                          version:
                                            type: string
                                        type: object
                                    type: object
                                  type: array
                                replicas:
                                  items:
                                    properties:
                                      count:
                                        description: >-
                                          IntOrString is a type that can hold an int32 or a string.  When used in JSON or
                                          YAML marshalling and unmarshalling, it produces or consumes the inner type. 
                                          This allows you to have, for example, a JSON field that can accept a name or number.
                                        x-kubernetes-int-or-string: true
                                      name:
                                        type: string
                                    required:
                                    - name
                                    - count
                                    type: object
                                  type: array
                                version:
                                  description: A Kustomize version that argocd-cm registers.
                                  type: string
                              type: object
                            name:
                              description: A label for people.
                              type: string
                            path:
                              description: The folder within the repository.
                              type: string
                            plugin:
                              description: A config management plugin.
                              properties:
                                env:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                name:
                                  description: Empty picks the plugin by discovery.
                                  type: string
                                parameters:
                                  items:
                                    properties:
                                      array:
                                        items:
                                          type: string
                                        type: array
                                      map:
                                        additionalProperties:
                                          type: string
                                        type: object
                                      name:
                                        type: string
                                      string:
                                        type: string
                                    type: object
                                  type: array
                              type: object
                            ref:
                              description: Lets other sources read this one's files as `$name/path`.
                              type: string
                            repoURL:
                              description: The Git repository, chart repository or registry.
                              type: string
                            tagPrefix:
                              description: Only tags that start with this count as versions.
                              type: string
                            targetRevision:
                              description: A branch, tag, commit or version range. Empty means HEAD.
                              type: string
                          required:
                          - repoURL
                          type: object
                        type: array
                    required:
                    - destination
                    type: object
                  revision:
                    type: string
                  revisions:
                    items:
                      type: string
                    type: array
                  status:
                    description: Synced, OutOfSync or Unknown.
                    type: string
                required:
                - status
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
