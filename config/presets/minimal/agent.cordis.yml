- id: persona
  name: persona
  config:
    text: You are a software engineer. Do the user's task in {{cwd}}, with the shell and the editor.
    complete: true
    includeRuntimeContext: false

- { id: persistent-bash, name: tool-bash-persistent }
- { id: str-replace-editor, name: tool-str-replace-editor }
