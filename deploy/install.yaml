# Skiff for the namespace argocd. dev/generate writes this file from charts/skiff.
# Never `kubectl delete` it: the namespace and the CRDs would take every Application with them.
apiVersion: v1
kind: Namespace
metadata:
  name: argocd
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: skiff
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: skiff
    app.kubernetes.io/instance: "skiff"
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: skiff-cm
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: skiff
    app.kubernetes.io/instance: "skiff"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/part-of: argocd
  annotations:
    helm.sh/resource-policy: keep
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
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
            description: A request for a sync. The controller removes it when the
              sync ends.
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
                        description: Seconds, or a duration such as `1m30s`. The default
                          is 5s.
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
                            description: A glob of the files to leave out. It wins
                              over include.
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
                                      description: The value is Jsonnet code and not
                                        a string.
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
                                description: Folders to import from, relative to the
                                  repository's root.
                                items:
                                  type: string
                                type: array
                              tlas:
                                description: Top-level arguments.
                                items:
                                  properties:
                                    code:
                                      description: The value is Jsonnet code and not
                                        a string.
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
                                  description: Never read the value as a number or
                                    boolean.
                                  type: boolean
                                name:
                                  type: string
                                value:
                                  type: string
                              type: object
                            type: array
                          passCredentials:
                            description: Send the repository's credentials to other
                              hosts that it names.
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
                        description: Edits made to the kustomization before it is
                          built.
                        properties:
                          apiVersions:
                            description: For charts that Kustomize renders. Defaults
                              to the cluster's APIs.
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
                            description: For charts that Kustomize renders. Defaults
                              to the cluster's version.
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
                                  description: IntOrString is a type that can hold
                                    an int32 or a string.  When used in JSON or YAML
                                    marshalling and unmarshalling, it produces or
                                    consumes the inner type.  This allows you to have,
                                    for example, a JSON field that can accept a name
                                    or number.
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
                        description: A branch, tag, commit or version range. Empty
                          means HEAD.
                        type: string
                    required:
                    - repoURL
                    type: object
                  sources:
                    items:
                      description: A folder in Git, a chart or an OCI image, and how
                        to render it.
                      properties:
                        chart:
                          description: The chart's name, if repoURL is a chart repository.
                          type: string
                        directory:
                          description: Plain manifests.
                          properties:
                            exclude:
                              description: A glob of the files to leave out. It wins
                                over include.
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
                                        description: The value is Jsonnet code and
                                          not a string.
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
                                  description: Folders to import from, relative to
                                    the repository's root.
                                  items:
                                    type: string
                                  type: array
                                tlas:
                                  description: Top-level arguments.
                                  items:
                                    properties:
                                      code:
                                        description: The value is Jsonnet code and
                                          not a string.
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
                                    description: Never read the value as a number
                                      or boolean.
                                    type: boolean
                                  name:
                                    type: string
                                  value:
                                    type: string
                                type: object
                              type: array
                            passCredentials:
                              description: Send the repository's credentials to other
                                hosts that it names.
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
                          description: Edits made to the kustomization before it is
                            built.
                          properties:
                            apiVersions:
                              description: For charts that Kustomize renders. Defaults
                                to the cluster's APIs.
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
                              description: For charts that Kustomize renders. Defaults
                                to the cluster's version.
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
                                    description: The objects that a patch applies
                                      to.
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
                                    description: IntOrString is a type that can hold
                                      an int32 or a string.  When used in JSON or
                                      YAML marshalling and unmarshalling, it produces
                                      or consumes the inner type.  This allows you
                                      to have, for example, a JSON field that can
                                      accept a name or number.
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
                          description: Lets other sources read this one's files as
                            `$name/path`.
                          type: string
                        repoURL:
                          description: The Git repository, chart repository or registry.
                          type: string
                        tagPrefix:
                          description: Only tags that start with this count as versions.
                          type: string
                        targetRevision:
                          description: A branch, tag, commit or version range. Empty
                            means HEAD.
                          type: string
                      required:
                      - repoURL
                      type: object
                    type: array
                  syncOptions:
                    description: The spec's options count only if they are copied
                      here.
                    items:
                      type: string
                    type: array
                  syncStrategy:
                    description: With apply, no hooks run. The default is hook.
                    properties:
                      apply:
                        properties:
                          force:
                            description: Delete and recreate an object that cannot
                              be changed in place.
                            type: boolean
                        type: object
                      hook:
                        properties:
                          force:
                            description: Delete and recreate an object that cannot
                              be changed in place.
                            type: boolean
                        type: object
                    type: object
                type: object
            type: object
          spec:
            description: What to deploy, where to, and when.
            properties:
              destination:
                description: A cluster, by server or by name, and the namespace for
                  objects that name none.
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
                description: The AppProject that says what this app may do. Empty
                  means default.
                type: string
              revisionHistoryLimit:
                description: How many deployments status.history keeps. The default
                  is 10.
                format: int64
                type: integer
              source:
                description: A folder in Git, a chart or an OCI image, and how to
                  render it.
                properties:
                  chart:
                    description: The chart's name, if repoURL is a chart repository.
                    type: string
                  directory:
                    description: Plain manifests.
                    properties:
                      exclude:
                        description: A glob of the files to leave out. It wins over
                          include.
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
                                  description: The value is Jsonnet code and not a
                                    string.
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
                            description: Folders to import from, relative to the repository's
                              root.
                            items:
                              type: string
                            type: array
                          tlas:
                            description: Top-level arguments.
                            items:
                              properties:
                                code:
                                  description: The value is Jsonnet code and not a
                                    string.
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
                        description: Send the repository's credentials to other hosts
                          that it names.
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
                        description: For charts that Kustomize renders. Defaults to
                          the cluster's APIs.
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
                        description: For charts that Kustomize renders. Defaults to
                          the cluster's version.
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
                              description: IntOrString is a type that can hold an
                                int32 or a string.  When used in JSON or YAML marshalling
                                and unmarshalling, it produces or consumes the inner
                                type.  This allows you to have, for example, a JSON
                                field that can accept a name or number.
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
                    description: A branch, tag, commit or version range. Empty means
                      HEAD.
                    type: string
                required:
                - repoURL
                type: object
              sourceHydrator:
                description: Argo CD's rendering into a branch. Skiff stores it and
                  does not act on it.
                properties:
                  drySource:
                    properties:
                      directory:
                        description: Plain manifests.
                        properties:
                          exclude:
                            description: A glob of the files to leave out. It wins
                              over include.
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
                                      description: The value is Jsonnet code and not
                                        a string.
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
                                description: Folders to import from, relative to the
                                  repository's root.
                                items:
                                  type: string
                                type: array
                              tlas:
                                description: Top-level arguments.
                                items:
                                  properties:
                                    code:
                                      description: The value is Jsonnet code and not
                                        a string.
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
                                  description: Never read the value as a number or
                                    boolean.
                                  type: boolean
                                name:
                                  type: string
                                value:
                                  type: string
                              type: object
                            type: array
                          passCredentials:
                            description: Send the repository's credentials to other
                              hosts that it names.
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
                        description: Edits made to the kustomization before it is
                          built.
                        properties:
                          apiVersions:
                            description: For charts that Kustomize renders. Defaults
                              to the cluster's APIs.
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
                            description: For charts that Kustomize renders. Defaults
                              to the cluster's version.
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
                                  description: IntOrString is a type that can hold
                                    an int32 or a string.  When used in JSON or YAML
                                    marshalling and unmarshalling, it produces or
                                    consumes the inner type.  This allows you to have,
                                    for example, a JSON field that can accept a name
                                    or number.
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
                description: Several sources, whose manifests are joined. It replaces
                  source.
                items:
                  description: A folder in Git, a chart or an OCI image, and how to
                    render it.
                  properties:
                    chart:
                      description: The chart's name, if repoURL is a chart repository.
                      type: string
                    directory:
                      description: Plain manifests.
                      properties:
                        exclude:
                          description: A glob of the files to leave out. It wins over
                            include.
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
                                    description: The value is Jsonnet code and not
                                      a string.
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
                              description: Folders to import from, relative to the
                                repository's root.
                              items:
                                type: string
                              type: array
                            tlas:
                              description: Top-level arguments.
                              items:
                                properties:
                                  code:
                                    description: The value is Jsonnet code and not
                                      a string.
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
                          description: Send the repository's credentials to other
                            hosts that it names.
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
                          description: For charts that Kustomize renders. Defaults
                            to the cluster's APIs.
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
                          description: For charts that Kustomize renders. Defaults
                            to the cluster's version.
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
                                description: IntOrString is a type that can hold an
                                  int32 or a string.  When used in JSON or YAML marshalling
                                  and unmarshalling, it produces or consumes the inner
                                  type.  This allows you to have, for example, a JSON
                                  field that can accept a name or number.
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
                      description: A branch, tag, commit or version range. Empty means
                        HEAD.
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
                    description: Labels and annotations for the namespace that `CreateNamespace=true`
                      makes.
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
                        description: Retry k waits duration × factor^(k-1), at most
                          maxDuration.
                        properties:
                          duration:
                            description: Seconds, or a duration such as `1m30s`. The
                              default is 5s.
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
                    description: Healthy, Suspended, Progressing, Missing, Degraded
                      or Unknown.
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
                      description: A folder in Git, a chart or an OCI image, and how
                        to render it.
                      properties:
                        chart:
                          description: The chart's name, if repoURL is a chart repository.
                          type: string
                        directory:
                          description: Plain manifests.
                          properties:
                            exclude:
                              description: A glob of the files to leave out. It wins
                                over include.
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
                                        description: The value is Jsonnet code and
                                          not a string.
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
                                  description: Folders to import from, relative to
                                    the repository's root.
                                  items:
                                    type: string
                                  type: array
                                tlas:
                                  description: Top-level arguments.
                                  items:
                                    properties:
                                      code:
                                        description: The value is Jsonnet code and
                                          not a string.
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
                                    description: Never read the value as a number
                                      or boolean.
                                    type: boolean
                                  name:
                                    type: string
                                  value:
                                    type: string
                                type: object
                              type: array
                            passCredentials:
                              description: Send the repository's credentials to other
                                hosts that it names.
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
                          description: Edits made to the kustomization before it is
                            built.
                          properties:
                            apiVersions:
                              description: For charts that Kustomize renders. Defaults
                                to the cluster's APIs.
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
                              description: For charts that Kustomize renders. Defaults
                                to the cluster's version.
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
                                    description: The objects that a patch applies
                                      to.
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
                                    description: IntOrString is a type that can hold
                                      an int32 or a string.  When used in JSON or
                                      YAML marshalling and unmarshalling, it produces
                                      or consumes the inner type.  This allows you
                                      to have, for example, a JSON field that can
                                      accept a name or number.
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
                          description: Lets other sources read this one's files as
                            `$name/path`.
                          type: string
                        repoURL:
                          description: The Git repository, chart repository or registry.
                          type: string
                        tagPrefix:
                          description: Only tags that start with this count as versions.
                          type: string
                        targetRevision:
                          description: A branch, tag, commit or version range. Empty
                            means HEAD.
                          type: string
                      required:
                      - repoURL
                      type: object
                    sources:
                      items:
                        description: A folder in Git, a chart or an OCI image, and
                          how to render it.
                        properties:
                          chart:
                            description: The chart's name, if repoURL is a chart repository.
                            type: string
                          directory:
                            description: Plain manifests.
                            properties:
                              exclude:
                                description: A glob of the files to leave out. It
                                  wins over include.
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
                                          description: The value is Jsonnet code and
                                            not a string.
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
                                    description: Folders to import from, relative
                                      to the repository's root.
                                    items:
                                      type: string
                                    type: array
                                  tlas:
                                    description: Top-level arguments.
                                    items:
                                      properties:
                                        code:
                                          description: The value is Jsonnet code and
                                            not a string.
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
                                      description: Never read the value as a number
                                        or boolean.
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  type: object
                                type: array
                              passCredentials:
                                description: Send the repository's credentials to
                                  other hosts that it names.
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
                            description: Edits made to the kustomization before it
                              is built.
                            properties:
                              apiVersions:
                                description: For charts that Kustomize renders. Defaults
                                  to the cluster's APIs.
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
                                description: For charts that Kustomize renders. Defaults
                                  to the cluster's version.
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
                                      description: The objects that a patch applies
                                        to.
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
                                      description: IntOrString is a type that can
                                        hold an int32 or a string.  When used in JSON
                                        or YAML marshalling and unmarshalling, it
                                        produces or consumes the inner type.  This
                                        allows you to have, for example, a JSON field
                                        that can accept a name or number.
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
                            description: Lets other sources read this one's files
                              as `$name/path`.
                            type: string
                          repoURL:
                            description: The Git repository, chart repository or registry.
                            type: string
                          tagPrefix:
                            description: Only tags that start with this count as versions.
                            type: string
                          targetRevision:
                            description: A branch, tag, commit or version range. Empty
                              means HEAD.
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
                description: The running or last operation. Set phase to Terminating
                  to stop it.
                properties:
                  finishedAt:
                    description: While the phase is Running, this is when the last
                      attempt failed.
                    format: date-time
                    type: string
                  message:
                    type: string
                  operation:
                    description: A request for a sync. The controller removes it when
                      the sync ends.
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
                            description: Retry k waits duration × factor^(k-1), at
                              most maxDuration.
                            properties:
                              duration:
                                description: Seconds, or a duration such as `1m30s`.
                                  The default is 5s.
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
                                description: The chart's name, if repoURL is a chart
                                  repository.
                                type: string
                              directory:
                                description: Plain manifests.
                                properties:
                                  exclude:
                                    description: A glob of the files to leave out.
                                      It wins over include.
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
                                              description: The value is Jsonnet code
                                                and not a string.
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
                                        description: Folders to import from, relative
                                          to the repository's root.
                                        items:
                                          type: string
                                        type: array
                                      tlas:
                                        description: Top-level arguments.
                                        items:
                                          properties:
                                            code:
                                              description: The value is Jsonnet code
                                                and not a string.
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
                                    description: Single values that are read from
                                      files.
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
                                    description: Single values, which win over all
                                      others.
                                    items:
                                      properties:
                                        forceString:
                                          description: Never read the value as a number
                                            or boolean.
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      type: object
                                    type: array
                                  passCredentials:
                                    description: Send the repository's credentials
                                      to other hosts that it names.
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
                                description: Edits made to the kustomization before
                                  it is built.
                                properties:
                                  apiVersions:
                                    description: For charts that Kustomize renders.
                                      Defaults to the cluster's APIs.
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
                                    description: For charts that Kustomize renders.
                                      Defaults to the cluster's version.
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
                                          description: The objects that a patch applies
                                            to.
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
                                          description: IntOrString is a type that
                                            can hold an int32 or a string.  When used
                                            in JSON or YAML marshalling and unmarshalling,
                                            it produces or consumes the inner type.  This
                                            allows you to have, for example, a JSON
                                            field that can accept a name or number.
                                          x-kubernetes-int-or-string: true
                                        name:
                                          type: string
                                      required:
                                      - name
                                      - count
                                      type: object
                                    type: array
                                  version:
                                    description: A Kustomize version that argocd-cm
                                      registers.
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
                                description: Lets other sources read this one's files
                                  as `$name/path`.
                                type: string
                              repoURL:
                                description: The Git repository, chart repository
                                  or registry.
                                type: string
                              tagPrefix:
                                description: Only tags that start with this count
                                  as versions.
                                type: string
                              targetRevision:
                                description: A branch, tag, commit or version range.
                                  Empty means HEAD.
                                type: string
                            required:
                            - repoURL
                            type: object
                          sources:
                            items:
                              description: A folder in Git, a chart or an OCI image,
                                and how to render it.
                              properties:
                                chart:
                                  description: The chart's name, if repoURL is a chart
                                    repository.
                                  type: string
                                directory:
                                  description: Plain manifests.
                                  properties:
                                    exclude:
                                      description: A glob of the files to leave out.
                                        It wins over include.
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
                                                description: The value is Jsonnet
                                                  code and not a string.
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
                                          description: Folders to import from, relative
                                            to the repository's root.
                                          items:
                                            type: string
                                          type: array
                                        tlas:
                                          description: Top-level arguments.
                                          items:
                                            properties:
                                              code:
                                                description: The value is Jsonnet
                                                  code and not a string.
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
                                      description: Single values that are read from
                                        files.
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
                                      description: Single values, which win over all
                                        others.
                                      items:
                                        properties:
                                          forceString:
                                            description: Never read the value as a
                                              number or boolean.
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        type: object
                                      type: array
                                    passCredentials:
                                      description: Send the repository's credentials
                                        to other hosts that it names.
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
                                  description: Edits made to the kustomization before
                                    it is built.
                                  properties:
                                    apiVersions:
                                      description: For charts that Kustomize renders.
                                        Defaults to the cluster's APIs.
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
                                      description: For charts that Kustomize renders.
                                        Defaults to the cluster's version.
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
                                            description: The objects that a patch
                                              applies to.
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
                                            description: IntOrString is a type that
                                              can hold an int32 or a string.  When
                                              used in JSON or YAML marshalling and
                                              unmarshalling, it produces or consumes
                                              the inner type.  This allows you to
                                              have, for example, a JSON field that
                                              can accept a name or number.
                                            x-kubernetes-int-or-string: true
                                          name:
                                            type: string
                                        required:
                                        - name
                                        - count
                                        type: object
                                      type: array
                                    version:
                                      description: A Kustomize version that argocd-cm
                                        registers.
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
                                  description: Lets other sources read this one's
                                    files as `$name/path`.
                                  type: string
                                repoURL:
                                  description: The Git repository, chart repository
                                    or registry.
                                  type: string
                                tagPrefix:
                                  description: Only tags that start with this count
                                    as versions.
                                  type: string
                                targetRevision:
                                  description: A branch, tag, commit or version range.
                                    Empty means HEAD.
                                  type: string
                              required:
                              - repoURL
                              type: object
                            type: array
                          syncOptions:
                            description: The spec's options count only if they are
                              copied here.
                            items:
                              type: string
                            type: array
                          syncStrategy:
                            description: With apply, no hooks run. The default is
                              hook.
                            properties:
                              apply:
                                properties:
                                  force:
                                    description: Delete and recreate an object that
                                      cannot be changed in place.
                                    type: boolean
                                type: object
                              hook:
                                properties:
                                  force:
                                    description: Delete and recreate an object that
                                      cannot be changed in place.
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
                        description: Labels and annotations for the namespace that
                          `CreateNamespace=true` makes.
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
                              description: Whether the object is still awaited, and
                                how that ended.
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
                        description: A folder in Git, a chart or an OCI image, and
                          how to render it.
                        properties:
                          chart:
                            description: The chart's name, if repoURL is a chart repository.
                            type: string
                          directory:
                            description: Plain manifests.
                            properties:
                              exclude:
                                description: A glob of the files to leave out. It
                                  wins over include.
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
                                          description: The value is Jsonnet code and
                                            not a string.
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
                                    description: Folders to import from, relative
                                      to the repository's root.
                                    items:
                                      type: string
                                    type: array
                                  tlas:
                                    description: Top-level arguments.
                                    items:
                                      properties:
                                        code:
                                          description: The value is Jsonnet code and
                                            not a string.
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
                                      description: Never read the value as a number
                                        or boolean.
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  type: object
                                type: array
                              passCredentials:
                                description: Send the repository's credentials to
                                  other hosts that it names.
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
                            description: Edits made to the kustomization before it
                              is built.
                            properties:
                              apiVersions:
                                description: For charts that Kustomize renders. Defaults
                                  to the cluster's APIs.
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
                                description: For charts that Kustomize renders. Defaults
                                  to the cluster's version.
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
                                      description: The objects that a patch applies
                                        to.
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
                                      description: IntOrString is a type that can
                                        hold an int32 or a string.  When used in JSON
                                        or YAML marshalling and unmarshalling, it
                                        produces or consumes the inner type.  This
                                        allows you to have, for example, a JSON field
                                        that can accept a name or number.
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
                            description: Lets other sources read this one's files
                              as `$name/path`.
                            type: string
                          repoURL:
                            description: The Git repository, chart repository or registry.
                            type: string
                          tagPrefix:
                            description: Only tags that start with this count as versions.
                            type: string
                          targetRevision:
                            description: A branch, tag, commit or version range. Empty
                              means HEAD.
                            type: string
                        required:
                        - repoURL
                        type: object
                      sources:
                        items:
                          description: A folder in Git, a chart or an OCI image, and
                            how to render it.
                          properties:
                            chart:
                              description: The chart's name, if repoURL is a chart
                                repository.
                              type: string
                            directory:
                              description: Plain manifests.
                              properties:
                                exclude:
                                  description: A glob of the files to leave out. It
                                    wins over include.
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
                                            description: The value is Jsonnet code
                                              and not a string.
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
                                      description: Folders to import from, relative
                                        to the repository's root.
                                      items:
                                        type: string
                                      type: array
                                    tlas:
                                      description: Top-level arguments.
                                      items:
                                        properties:
                                          code:
                                            description: The value is Jsonnet code
                                              and not a string.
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
                                        description: Never read the value as a number
                                          or boolean.
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    type: object
                                  type: array
                                passCredentials:
                                  description: Send the repository's credentials to
                                    other hosts that it names.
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
                              description: Edits made to the kustomization before
                                it is built.
                              properties:
                                apiVersions:
                                  description: For charts that Kustomize renders.
                                    Defaults to the cluster's APIs.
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
                                  description: For charts that Kustomize renders.
                                    Defaults to the cluster's version.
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
                                        description: The objects that a patch applies
                                          to.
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
                                        description: IntOrString is a type that can
                                          hold an int32 or a string.  When used in
                                          JSON or YAML marshalling and unmarshalling,
                                          it produces or consumes the inner type.  This
                                          allows you to have, for example, a JSON
                                          field that can accept a name or number.
                                        x-kubernetes-int-or-string: true
                                      name:
                                        type: string
                                    required:
                                    - name
                                    - count
                                    type: object
                                  type: array
                                version:
                                  description: A Kustomize version that argocd-cm
                                    registers.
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
                              description: Lets other sources read this one's files
                                as `$name/path`.
                              type: string
                            repoURL:
                              description: The Git repository, chart repository or
                                registry.
                              type: string
                            tagPrefix:
                              description: Only tags that start with this count as
                                versions.
                              type: string
                            targetRevision:
                              description: A branch, tag, commit or version range.
                                Empty means HEAD.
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
                description: When the status last changed, or a refresh or operation
                  last ended.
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
                      description: JSON pointers to the fields that differ from one
                        render to the next, and keep their live values.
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
                          description: Healthy, Suspended, Progressing, Missing, Degraded
                            or Unknown.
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
                        description: Argo CD's rendering into a branch. Skiff stores
                          it and does not act on it.
                        properties:
                          drySource:
                            properties:
                              directory:
                                description: Plain manifests.
                                properties:
                                  exclude:
                                    description: A glob of the files to leave out.
                                      It wins over include.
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
                                              description: The value is Jsonnet code
                                                and not a string.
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
                                        description: Folders to import from, relative
                                          to the repository's root.
                                        items:
                                          type: string
                                        type: array
                                      tlas:
                                        description: Top-level arguments.
                                        items:
                                          properties:
                                            code:
                                              description: The value is Jsonnet code
                                                and not a string.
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
                                    description: Single values that are read from
                                      files.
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
                                    description: Single values, which win over all
                                      others.
                                    items:
                                      properties:
                                        forceString:
                                          description: Never read the value as a number
                                            or boolean.
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      type: object
                                    type: array
                                  passCredentials:
                                    description: Send the repository's credentials
                                      to other hosts that it names.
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
                                description: Edits made to the kustomization before
                                  it is built.
                                properties:
                                  apiVersions:
                                    description: For charts that Kustomize renders.
                                      Defaults to the cluster's APIs.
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
                                    description: For charts that Kustomize renders.
                                      Defaults to the cluster's version.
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
                                          description: The objects that a patch applies
                                            to.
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
                                          description: IntOrString is a type that
                                            can hold an int32 or a string.  When used
                                            in JSON or YAML marshalling and unmarshalling,
                                            it produces or consumes the inner type.  This
                                            allows you to have, for example, a JSON
                                            field that can accept a name or number.
                                          x-kubernetes-int-or-string: true
                                        name:
                                          type: string
                                      required:
                                      - name
                                      - count
                                      type: object
                                    type: array
                                  version:
                                    description: A Kustomize version that argocd-cm
                                      registers.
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
                        description: Argo CD's rendering into a branch. Skiff stores
                          it and does not act on it.
                        properties:
                          drySource:
                            properties:
                              directory:
                                description: Plain manifests.
                                properties:
                                  exclude:
                                    description: A glob of the files to leave out.
                                      It wins over include.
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
                                              description: The value is Jsonnet code
                                                and not a string.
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
                                        description: Folders to import from, relative
                                          to the repository's root.
                                        items:
                                          type: string
                                        type: array
                                      tlas:
                                        description: Top-level arguments.
                                        items:
                                          properties:
                                            code:
                                              description: The value is Jsonnet code
                                                and not a string.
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
                                    description: Single values that are read from
                                      files.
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
                                    description: Single values, which win over all
                                      others.
                                    items:
                                      properties:
                                        forceString:
                                          description: Never read the value as a number
                                            or boolean.
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      type: object
                                    type: array
                                  passCredentials:
                                    description: Send the repository's credentials
                                      to other hosts that it names.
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
                                description: Edits made to the kustomization before
                                  it is built.
                                properties:
                                  apiVersions:
                                    description: For charts that Kustomize renders.
                                      Defaults to the cluster's APIs.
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
                                    description: For charts that Kustomize renders.
                                      Defaults to the cluster's version.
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
                                          description: The objects that a patch applies
                                            to.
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
                                          description: IntOrString is a type that
                                            can hold an int32 or a string.  When used
                                            in JSON or YAML marshalling and unmarshalling,
                                            it produces or consumes the inner type.  This
                                            allows you to have, for example, a JSON
                                            field that can accept a name or number.
                                          x-kubernetes-int-or-string: true
                                        name:
                                          type: string
                                      required:
                                      - name
                                      - count
                                      type: object
                                    type: array
                                  version:
                                    description: A Kustomize version that argocd-cm
                                      registers.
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
                        description: A cluster, by server or by name, and the namespace
                          for objects that name none.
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
                        description: A folder in Git, a chart or an OCI image, and
                          how to render it.
                        properties:
                          chart:
                            description: The chart's name, if repoURL is a chart repository.
                            type: string
                          directory:
                            description: Plain manifests.
                            properties:
                              exclude:
                                description: A glob of the files to leave out. It
                                  wins over include.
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
                                          description: The value is Jsonnet code and
                                            not a string.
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
                                    description: Folders to import from, relative
                                      to the repository's root.
                                    items:
                                      type: string
                                    type: array
                                  tlas:
                                    description: Top-level arguments.
                                    items:
                                      properties:
                                        code:
                                          description: The value is Jsonnet code and
                                            not a string.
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
                                      description: Never read the value as a number
                                        or boolean.
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  type: object
                                type: array
                              passCredentials:
                                description: Send the repository's credentials to
                                  other hosts that it names.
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
                            description: Edits made to the kustomization before it
                              is built.
                            properties:
                              apiVersions:
                                description: For charts that Kustomize renders. Defaults
                                  to the cluster's APIs.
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
                                description: For charts that Kustomize renders. Defaults
                                  to the cluster's version.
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
                                      description: The objects that a patch applies
                                        to.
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
                                      description: IntOrString is a type that can
                                        hold an int32 or a string.  When used in JSON
                                        or YAML marshalling and unmarshalling, it
                                        produces or consumes the inner type.  This
                                        allows you to have, for example, a JSON field
                                        that can accept a name or number.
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
                            description: Lets other sources read this one's files
                              as `$name/path`.
                            type: string
                          repoURL:
                            description: The Git repository, chart repository or registry.
                            type: string
                          tagPrefix:
                            description: Only tags that start with this count as versions.
                            type: string
                          targetRevision:
                            description: A branch, tag, commit or version range. Empty
                              means HEAD.
                            type: string
                        required:
                        - repoURL
                        type: object
                      sources:
                        items:
                          description: A folder in Git, a chart or an OCI image, and
                            how to render it.
                          properties:
                            chart:
                              description: The chart's name, if repoURL is a chart
                                repository.
                              type: string
                            directory:
                              description: Plain manifests.
                              properties:
                                exclude:
                                  description: A glob of the files to leave out. It
                                    wins over include.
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
                                            description: The value is Jsonnet code
                                              and not a string.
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
                                      description: Folders to import from, relative
                                        to the repository's root.
                                      items:
                                        type: string
                                      type: array
                                    tlas:
                                      description: Top-level arguments.
                                      items:
                                        properties:
                                          code:
                                            description: The value is Jsonnet code
                                              and not a string.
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
                                        description: Never read the value as a number
                                          or boolean.
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    type: object
                                  type: array
                                passCredentials:
                                  description: Send the repository's credentials to
                                    other hosts that it names.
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
                              description: Edits made to the kustomization before
                                it is built.
                              properties:
                                apiVersions:
                                  description: For charts that Kustomize renders.
                                    Defaults to the cluster's APIs.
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
                                  description: For charts that Kustomize renders.
                                    Defaults to the cluster's version.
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
                                        description: The objects that a patch applies
                                          to.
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
                                        description: IntOrString is a type that can
                                          hold an int32 or a string.  When used in
                                          JSON or YAML marshalling and unmarshalling,
                                          it produces or consumes the inner type.  This
                                          allows you to have, for example, a JSON
                                          field that can accept a name or number.
                                        x-kubernetes-int-or-string: true
                                      name:
                                        type: string
                                    required:
                                    - name
                                    - count
                                    type: object
                                  type: array
                                version:
                                  description: A Kustomize version that argocd-cm
                                    registers.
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
                              description: Lets other sources read this one's files
                                as `$name/path`.
                              type: string
                            repoURL:
                              description: The Git repository, chart repository or
                                registry.
                              type: string
                            tagPrefix:
                              description: Only tags that start with this count as
                                versions.
                              type: string
                            targetRevision:
                              description: A branch, tag, commit or version range.
                                Empty means HEAD.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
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
                description: 'Not used: selectors always apply.'
                type: boolean
              generators:
                description: 'Where the parameters come from: list, git, clusters,
                  matrix or merge.'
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
                description: Fields of the Applications whose live value may differ
                  from the template's.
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
                              description: IntOrString is a type that can hold an
                                int32 or a string.  When used in JSON or YAML marshalling
                                and unmarshalling, it produces or consumes the inner
                                type.  This allows you to have, for example, a JSON
                                field that can accept a name or number.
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
                    description: sync (the default), create-only, create-update or
                      create-delete.
                    type: string
                  preserveResourcesOnDeletion:
                    description: Leave an Application's objects in place when it is
                      deleted.
                    type: boolean
                type: object
              template:
                description: An Application's metadata and spec, rendered once for
                  each set of parameters.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              templatePatch:
                description: YAML that is rendered as one text, and merged into each
                  Application.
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
                    description: Healthy, Suspended, Progressing, Missing, Degraded
                      or Unknown.
                    type: string
                type: object
              resources:
                description: The Applications that the set owns, by name.
                items:
                  properties:
                    generatedFields:
                      description: JSON pointers to the fields that differ from one
                        render to the next, and keep their live values.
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
                          description: Healthy, Suspended, Progressing, Missing, Degraded
                            or Unknown.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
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
            description: What the project's Applications may deploy, from where, where
              to, and when.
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
                      description: '`name` or `namespace:name`.'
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
                description: Globs of permitted clusters and namespaces. A leading
                  ! forbids.
                items:
                  description: A cluster, by server or by name, and the namespace
                    for objects that name none.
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
                description: Permitted namespaced kinds. Absent means all; an empty
                  list means none.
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
                description: Access rules of Argo CD's API. They play no part in a
                  sync.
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
                      description: All of the lists given must match, and not just
                        one.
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: skiff-argocd
  labels:
    app.kubernetes.io/name: skiff
    app.kubernetes.io/instance: "skiff"
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups:
    - '*'
    resources:
    - '*'
    verbs:
    - '*'
  - nonResourceURLs:
    - '*'
    verbs:
    - '*'
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: skiff-argocd
  labels:
    app.kubernetes.io/name: skiff
    app.kubernetes.io/instance: "skiff"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: skiff-argocd
subjects:
  - kind: ServiceAccount
    name: skiff
    namespace: "argocd"
---
apiVersion: v1
kind: Service
metadata:
  name: skiff
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: skiff
    app.kubernetes.io/instance: "skiff"
    app.kubernetes.io/version: "0.1.0"
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: skiff
    app.kubernetes.io/instance: "skiff"
  ports:
    - name: http
      port: 8080
      targetPort: http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: skiff
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: skiff
    app.kubernetes.io/instance: "skiff"
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: skiff
      app.kubernetes.io/instance: "skiff"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: skiff
        app.kubernetes.io/name: skiff
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: skiff
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: skiff
          image: "skiff:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [skiff, run]
          env:
            - name: SKIFF_CACHE_DIR
              value: /var/cache/skiff
            - name: SKIFF_DASHBOARD
              value: "on"
            - name: SKIFF_LISTEN
              value: 0.0.0.0:8080
            - name: SKIFF_LOG_FORMAT
              value: text
            - name: SKIFF_LOG_LEVEL
              value: info
            - name: SKIFF_MEMORY_LIMIT
              valueFrom:
                resourceFieldRef:
                  divisor: "1"
                  resource: limits.memory
            - name: SKIFF_OBSERVE
              value: "false"
            - name: SKIFF_PRUNE_GUARD
              value: "true"
            - name: SKIFF_SERVICE_ACCOUNT
              value: skiff
            - name: SKIFF_SYNC_TIMEOUT
              value: "0"
            - name: SKIFF_SYNC_WAVE_DELAY
              value: 2s
            - name: SKIFF_UPGRADE_CRDS
              value: "true"
          ports:
            - name: http
              containerPort: 8080
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            failureThreshold: 6
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            failureThreshold: 3
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 10m
              memory: 48Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: cache
              mountPath: /var/cache/skiff
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: cache
          emptyDir: {}
        - name: tmp
          emptyDir: {}
