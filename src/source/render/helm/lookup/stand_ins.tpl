{{- /* Takes the arguments of `lookup`. With no answer at hand, it fails in a way that asks for one. */ -}}
{{- define "skiff.lookup" -}}
  {{- if ne (len .) 4 }}{{ fail "lookup takes an API version, a kind, a namespace and a name" }}{{ end -}}
  {{- $words := list -}}
  {{- range . -}}
    {{- if not (kindIs "string" .) }}{{ fail "each argument of lookup must be a string" }}{{ end -}}
    {{- $words = append $words (b64enc (toString .)) -}}
  {{- end -}}
  {{- $question := join "," $words -}}
  {{- $answer := include "skiff.answer" $question -}}
  {{- if not $answer }}{{ fail (printf "skiff-lookup<%s>" $question) }}{{ end -}}
  {{- b64dec $answer -}}
{{- end -}}

{{- /*
Takes the arguments of `tpl`, and redirects the calls in its text as those in the chart's files were. The text is known
only now. Each turn of the loop redirects the first call that is left.
*/ -}}
{{- define "skiff.tpl" -}}
  {{- $text := first . -}}
  {{- if kindIs "string" $text -}}
    {{- $quoted := `"(?:[^"\\]|\\.)*"|\x60[^\x60]*\x60|'(?:[^'\\]|\\.)*'` -}}
    {{- $code := printf `(?:%s|[^"\x60'}/])` $quoted -}}
    {{- $passed := printf `(?:[^{]|\{[^{]|\{\{(?:-\s)?/\*(?:[^*]|\*+[^*/])*\*+/(?:\s-)?\}\}|\{\{%s*\}\})*?` $code -}}
    {{- $group := printf `\((?:%s|[^"\x60'()])*\)` $quoted -}}
    {{- range until 4 }}{{ $group = printf `\((?:%s|%s|[^"\x60'()])*\)` $quoted $group }}{{ end -}}
    {{- $arguments := printf `\s(?:%s|%s|[^"\x60'()|}])*?` $quoted $group -}}
    {{- range $name, $then := dict "lookup" " | fromToml" "tpl" "" -}}
      {{- if contains $name $text -}}
        {{- $call := printf `^(%s\{\{(?:%s*?[\s(|=])?)%s(%s)([|)]|\s-\}\}|\}\})` $passed $code $name $arguments -}}
        {{- range regexFindAll (printf `\b%s\s` $name) $text -1 -}}
          {{- $text = regexReplaceAll $call $text (printf "${1}list${2} | include `skiff.%s`%s${3}" $name $then) -}}
        {{- end -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
  {{- tpl $text (index . 1) -}}
{{- end -}}
