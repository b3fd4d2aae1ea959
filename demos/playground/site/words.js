// Every sentence of the page, in English and then in Spanish.

/** @type {Record<string, [string, string]>} */
export const WORDS = {
  // The header
  playground: ["playground", "laboratorio"],
  parts: ["Parts of the lecture", "Partes de la clase"],
  language: ["Language", "Idioma"],
  theme: ["Dark theme", "Tema oscuro"],
  "part perceptron": ["Perceptron", "Perceptrón"],
  "part xor": ["XOR", "XOR"],
  "part approximation": ["Universal approximation", "Aproximación universal"],
  "part smallest": ["2-1-1 net", "Red 2-1-1"],
  "part deep": ["Vanishing signal", "Señal que se desvanece"],
  "about perceptron": [
    "One unit draws one straight line. Press Train, and then try it on the XOR data.",
    "Una unidad traza una recta. Pulsa Entrenar y luego pruébala con los datos XOR.",
  ],
  "about xor": [
    "No straight line separates XOR, but one hidden layer can. Press Train, and then change the net and watch its rules.",
    "Ninguna recta separa XOR, pero una capa oculta sí. Pulsa Entrenar; luego cambia la red y mira sus reglas.",
  ],
  "about approximation": [
    "Each ReLU unit adds one bend to the curve. Train with 3 units, and then with 30.",
    "Cada unidad ReLU añade un quiebre a la curva. Entrena con 3 unidades y luego con 30.",
  ],
  "about smallest": [
    "This net is small enough to work out by hand. Pick a point, step through its backward pass, and then practise.",
    "Esta red es tan pequeña que se calcula a mano. Elige un punto, sigue su paso hacia atrás y luego practica.",
  ],
  "about deep": [
    "Each sigmoid shrinks the signal on its way back, so the first layers hardly learn. Change them to tanh, and compare.",
    "Cada sigmoide encoge la señal al volver, y las primeras capas apenas aprenden. Cámbialas por tanh y compara.",
  ],
  loading: ["Loading", "Cargando"],
  downloading: ["Loading Python: {done} of {all} MB", "Cargando Python: {done} de {all} MB"],
  starting: ["Starting Python…", "Iniciando Python…"],
  footer: [
    "autograd-lite works out all of this in your browser, on Pyodide. Your data and code never leave it.",
    "autograd-lite calcula todo esto en tu navegador, con Pyodide. Tus datos y tu código no salen de él.",
  ],

  // Training
  training: ["Learning", "Aprendizaje"],
  train: ["Train", "Entrenar"],
  pause: ["Pause", "Pausar"],
  "one epoch": ["+1 epoch", "+1 época"],
  reset: ["Reset", "Reiniciar"],
  epoch: ["Epoch", "Época"],
  loss: ["Loss", "Pérdida"],
  accuracy: ["Accuracy", "Aciertos"],
  "loss function": ["Loss function", "Función de pérdida"],
  optimizer: ["Optimizer", "Optimizador"],
  rate: ["Learning rate", "Tasa α"],
  "batch size": ["Batch size", "Lote"],
  seed: ["Seed", "Semilla"],
  half_squared_error: ["Half squared error", "½ error cuadrático"],
  mean_squared_error: ["Mean squared error", "Error cuadrático medio"],
  mean_absolute_error: ["Mean absolute error", "Error absoluto medio"],
  huber: ["Huber", "Huber"],
  binary_crossentropy: ["Binary cross-entropy", "Entropía cruzada binaria"],
  categorical_crossentropy: ["Categorical cross-entropy", "Entropía cruzada categórica"],
  "loss by epoch": ["Loss, by epoch", "Pérdida, por época"],
  "gradient by layer": ["Gradient size, by layer", "Gradiente, por capa"],
  findings: ["Diagnosis", "Diagnóstico"],
  "no findings": [
    "Diagnosis: no problem found.",
    "Diagnóstico: no se ha encontrado ningún problema.",
  ],
  "no line": [
    "The perceptron still makes mistakes. If no line separates the classes, it always will: the net needs a hidden layer.",
    "El perceptrón sigue fallando. Si ninguna recta separa las clases, siempre fallará: la red necesita una capa oculta.",
  ],

  // The net and its code
  net: ["Network", "Red"],
  units: ["Units", "Unidades"],
  "units of": ["Units of layer {number}", "Unidades de la capa {number}"],
  "activation of": ["Activation of layer {number}", "Activación de la capa {number}"],
  "remove layer": ["Remove layer {number}", "Quitar la capa {number}"],
  "add layer": ["Add layer", "Añadir capa"],
  picture: ["The network, with its present weights", "La red, con sus pesos actuales"],
  weights: ["Weights", "Pesos"],
  close: ["Close", "Cerrar"],
  model: ["Model", "Modelo"],
  "code hint": ["The controls write this Python.", "Los controles escriben este Python."],
  "not applied": ["Not applied yet.", "Aún sin aplicar."],
  run: ["Run", "Ejecutar"],
  stop: ["Stop", "Detener"],
  printed: ["What the code printed", "Lo que imprimió el código"],
  "from a link": [
    "This code came in the link. Read it, and press Run if you want it to run.",
    "Este código venía en el enlace. Léelo y pulsa Ejecutar si quieres que se ejecute.",
  ],
  stopped: [
    "Python was stopped. Your code is kept: press Run to start again.",
    "Se ha detenido Python. Tu código se conserva: pulsa Ejecutar para volver a empezar.",
  ],
  crashed: [
    "Python crashed, and has been restarted. Your code is kept: press Run to start again.",
    "Python falló y se ha reiniciado. Tu código se conserva: pulsa Ejecutar para volver a empezar.",
  ],

  // The rules
  rules: ["Rules", "Reglas"],
  formulas: ["Formulas", "Fórmulas"],
  notation: ["Notation", "Notación"],
  matrices: ["Matrices", "Matrices"],
  lecture: ["The lecture's indices", "Índices de la clase"],
  steps: ["Steps", "Pasos"],
  general: ["General rule", "Regla general"],
  shapes: ["Shapes", "Dimensiones"],

  // The data
  data: ["Data", "Datos"],
  "data set": ["Data set", "Conjunto de datos"],
  "data xor": ["XOR", "XOR"],
  "data and": ["AND", "AND"],
  "data clouds": ["Two clouds", "Dos nubes"],
  "data ring": ["Ring", "Anillo"],
  "data spiral": ["Three spirals", "Tres espirales"],
  "data wave": ["Wave", "Onda"],
  "data blank": ["Empty plane", "Plano vacío"],
  "own data": ["Your data", "Tus datos"],
  "load csv": ["Load CSV", "Cargar CSV"],
  columns: ["Columns", "Columnas"],
  target: ["Target", "Objetivo"],
  inputs: ["Inputs", "Entradas"],
  classify: ["As classes", "Como clases"],
  standardize: ["Standardise", "Estandarizar"],
  plot: ["The examples, and what the net gives", "Los ejemplos y lo que da la red"],
  "plot keys": [
    "The arrow keys move the cursor. Enter uses the tool there.",
    "Las flechas mueven el cursor. Intro usa ahí la herramienta.",
  ],
  "from code": [
    "These examples are the x and y of your code.",
    "Estos ejemplos son los x e y de tu código.",
  ],
  tools: ["What a click on the plot does", "Lo que hace un clic en el gráfico"],
  pick: ["Pick", "Elegir"],
  remove: ["Erase", "Borrar"],
  "add a point": ["Add a point", "Añadir un punto"],
  "add of class": ["Add a point of class {name}", "Añadir un punto de la clase {name}"],

  // One example
  "one example": ["One step, on one example", "Un paso, con un ejemplo"],
  point: ["Point", "Punto"],
  "backward pass": ["Backward pass", "Paso hacia atrás"],
  practise: ["Practise", "Practicar"],
  question: ["The exercise", "El ejercicio"],
  "how to answer": [
    "Type as many of the results as you like, to 4 decimals.",
    "Escribe los resultados que quieras, con 4 decimales.",
  ],
  "entry of": ["{key}, entry {number}", "{key}, elemento {number}"],
  mark: ["Check my answers", "Corregir mis respuestas"],
  another: ["Next exercise", "Siguiente ejercicio"],
  "verdict right": ["✓ right", "✓ bien"],
  "verdict wrong": ["✗ wrong", "✗ mal"],
  "verdict follows": ["↳ follows from a mistake", "↳ arrastra un error"],

  // Keeping and sharing
  keep: ["Keep and share", "Guardar y compartir"],
  "copy link": ["Copy link", "Copiar enlace"],
  link: ["Link", "Enlace"],
  copied: ["Copied.", "Copiado."],
  "copy it": ["Copy it from here.", "Cópialo de aquí."],
  "playground.py": ["Python script", "Programa de Python"],
  "rules.tex": ["LaTeX", "LaTeX"],
  "net.svg": ["Network SVG", "SVG de la red"],
  "plot.png": ["Plot PNG", "PNG del gráfico"],
  "loss.png": ["Loss PNG", "PNG de la pérdida"],
  "gradients.png": ["Gradients PNG", "PNG del gradiente"],
  "step.html": ["Step-through HTML", "HTML paso a paso"],

  // Problems
  python: ["{text}", "{text}"],
  "at line": ["Line {line}: ", "Línea {line}: "],
  "cannot start": [
    "Python could not start. Check the connection and reload the page, in a recent browser. {text}",
    "Python no pudo iniciarse. Revisa la conexión y recarga la página, en un navegador reciente. {text}",
  ],
  "broken link": [
    "This link cannot be read. It may have been cut short: ask for it again.",
    "Este enlace no se puede leer. Puede que esté cortado: pídelo de nuevo.",
  ],
  "not run": ["There is no model yet. Press Run.", "Aún no hay modelo. Pulsa Ejecutar."],
  "no model": [
    "The code must assign a network to the name model, as in model = nn.Sequential([…]).",
    "El código debe asignar una red al nombre model, como en model = nn.Sequential([…]).",
  ],
  "bad batch size": [
    "batch_size must be a whole number, 1 or more.",
    "batch_size debe ser un número entero, 1 o más.",
  ],
  "long code": [
    "The code is too long. The limit is {most} characters.",
    "El código es demasiado largo. El límite es de {most} caracteres.",
  ],
  "too many units": [
    "A layer of {count} units is too large for the playground. The limit is {most}.",
    "Una capa de {count} unidades es demasiado grande para el laboratorio. El límite es {most}.",
  ],
  "too many weights": [
    "A model of {count} weights is too large for the playground. The limit is {most}.",
    "Un modelo de {count} pesos es demasiado grande para el laboratorio. El límite es {most}.",
  ],
  "too many layers": [
    "The model has too many layers: {count} arrays of weights. The limit is {most}, and a dense layer has two.",
    "El modelo tiene demasiadas capas: {count} arreglos de pesos. El límite es {most}, y una capa densa tiene dos.",
  ],
  "out of memory": [
    "The model or its data is too large for the browser's memory. {text}",
    "El modelo o sus datos son demasiado grandes para la memoria del navegador. {text}",
  ],
  "long exercise": [
    "This exercise would ask for {count} numbers, and the limit is {most}. Use fewer units or layers.",
    "Este ejercicio pediría {count} números, y el límite es {most}. Usa menos unidades o capas.",
  ],
  "no examples": [
    "There are no examples. Add some points to the plot.",
    "No hay ejemplos. Añade algunos puntos al gráfico.",
  ],
  "no inputs": [
    "Choose at least one column as an input.",
    "Elige al menos una columna como entrada.",
  ],
  "uneven examples": [
    "x has {x} rows, but y has {y}. Assign both in the code.",
    "x tiene {x} filas, pero y tiene {y}. Asigna ambos en el código.",
  ],
  "class count": [
    "The column “{name}” has {count} different values, but classes must number from 2 to {most}.",
    "La columna «{name}» tiene {count} valores distintos, pero debe haber de 2 a {most} clases.",
  ],
  "large file": [
    "The file is too large. The limit is {most} MB.",
    "El archivo es demasiado grande. El límite es {most} MB.",
  ],
  "too many rows": [
    "The data has too many rows. The limit is {most}.",
    "Los datos tienen demasiadas filas. El límite es {most}.",
  ],
  "too many columns": [
    "The data has {count} columns. The limit is {most}.",
    "Los datos tienen {count} columnas. El límite es {most}.",
  ],
  "not text": [
    "This is not a text file. In the spreadsheet, save it as CSV.",
    "Esto no es un archivo de texto. En la hoja de cálculo, guárdalo como CSV.",
  ],
  "no numbers": [
    "The file needs a column of numbers and a column of targets, with commas, semicolons or tabs between them.",
    "El archivo necesita una columna de números y otra de objetivos, separadas por comas, puntos y comas o tabuladores.",
  ],
  "bad quotes": [
    "A quotation mark before line {line} of the file is never closed.",
    "Unas comillas antes de la línea {line} del archivo no se cierran.",
  ],
  "uneven row": [
    "Line {line} of the file has {count} cells, but most have {usual}. Correct it or delete it.",
    "La línea {line} del archivo tiene {count} celdas, pero la mayoría tiene {usual}. Corrígela o bórrala.",
  ],
  "empty cell": [
    "Line {line} of the file has nothing in the column “{name}”. Fill it in, or delete the row.",
    "La línea {line} del archivo no tiene nada en la columna «{name}». Rellénala o borra la fila.",
  ],
  "not a number": [
    "Line {line} of the file has “{cell}” in the column “{name}”. Write a number like the others there, or delete the row.",
    "La línea {line} del archivo tiene «{cell}» en la columna «{name}». Escribe ahí un número como los demás o borra la fila.",
  ],
  "doubtful number": [
    "In line {line} of the file, “{cell}” may have decimals or thousands. Save the file with no thousands separator, or with a different number of decimals.",
    "En la línea {line} del archivo, «{cell}» puede tener decimales o miles. Guarda el archivo sin separador de miles o con otro número de decimales.",
  ],
};
