ui:
  message: Hello from the home lab
