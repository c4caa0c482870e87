# Times TAM's many-facet rating scale model at its defaults.
# Arguments: the file, the facet columns and the score columns, the last two joined by commas.
arguments <- commandArgs(trailingOnly = TRUE)
ratings <- read.csv(arguments[1])
facets <- strsplit(arguments[2], ",")[[1]]
scores <- strsplit(arguments[3], ",")[[1]]
model <- as.formula(paste("~ item + step +", paste(facets, collapse = " + ")))
invisible(loadNamespace("TAM"))
seconds <- system.time(invisible(capture.output(
  fit <- TAM::tam.mml.mfr(ratings[scores], facets = ratings[facets], pid = ratings$Person, formulaA = model, verbose = FALSE)
)))[["elapsed"]]
cat("\n", seconds, format(-fit$deviance / 2, nsmall = 3), "\n")
