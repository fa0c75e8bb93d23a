package projects

const MaxImportedProjects = maxImportedProjects
